// How the scans of cell models move data. Unlike response models, they are compiled once for all
// types of numbers, which are converted a stretch of eight steps at a time.
#pragma once

#include "cuda/scan_tile.cuh"
#include "neurons/cell_scan.hpp"

#if __CUDA_ARCH__ >= 700
#define SNN_GRID_CONSTANT __grid_constant__
#else
#define SNN_GRID_CONSTANT
#endif

namespace snn::cuda {

inline constexpr int stretch = ops::Cells::snapshot_steps;
static_assert(stretch == 8 && tile_steps % stretch == 0);

/// Two Tiles in dynamic shared memory, one in use and one on its way.
class TilePair {
 public:
  /// Takes its memory from `free`.
  __device__ TilePair(uint4*& free, const Tensor& tensor) : data_(free), type_(tensor.type) {
    free += bytes(tensor) / 16;
  }

  SNN_INLINE static int bytes(const Tensor& t) {
    return t.data != nullptr ? 2 * tile_steps * word_bits * bits_of(t.type) / 8 : 0;
  }

  [[nodiscard]] __device__ uint4* stage(int tile) const {
    return data_ + (tile & 1) * (type_ == DType::f32 ? 256 : 128);
  }

  [[nodiscard]] __device__ int piece_of(int word) const {
    return type_ == DType::f32 ? Tile<DType::f32>::piece_of(word)
                               : Tile<DType::bf16>::piece_of(word);
  }

  __device__ void fetch(const Tensor& t, const Column& column, int piece, int tile,
                        int shift = 0) const {
    if (type_ == DType::f32) {
      reinterpret_cast<Tile<DType::f32>*>(stage(tile))
          ->fetch(t, column, piece, tile * tile_steps + shift);
    } else {
      reinterpret_cast<Tile<DType::bf16>*>(stage(tile))
          ->fetch(t, column, piece, tile * tile_steps + shift);
    }
  }

  /// This lane's stretch that begins at step `first` of the tensor.
  [[nodiscard]] __device__ Eight read(int first) const {
    const uint4* tile = stage(static_cast<int>(static_cast<unsigned>(first) / tile_steps));
    const Index own = static_cast<unsigned>(first) % tile_steps * word_bits + lane();
    const auto as = [&](DType type) {
      Eight x;
#pragma unroll
      for (int j = 0; j < stretch; ++j) x.v[j] = load_real(tile, type, own + j * word_bits);
      return x;
    };
    if (type_ == DType::f32) return as(DType::f32);
    return type_ == DType::f16 ? as(DType::f16) : as(DType::bf16);
  }

 private:
  uint4* data_;
  DType type_;
};

/// A stretch of a neuron's inputs.
struct Inputs {
  Eight real, imag;

  __device__ Currents<Scalar> operator()(int j) const { return {real.v[j], imag.v[j]}; }
};

template <class Model>
class InputTiles {
 public:
  __device__ InputTiles(uint4*& free, const ops::Cells& cells)
      : real_(free, cells.real),
        imag_(free, cells.imag),
        padding_(Column(cells.real).neuron() >= cells.real.features) {}

  static int bytes(const ops::Cells& cells) {
    return TilePair::bytes(cells.real) + TilePair::bytes(cells.imag);
  }

  __device__ void fetch(const ops::Cells& cells, const Column& column, int tile) const {
    real_.fetch(cells.real, column, real_.piece_of(column.word), tile);
    if constexpr (Model::currents == 2)
      imag_.fetch(cells.imag, column, imag_.piece_of(column.word), tile);
  }

  [[nodiscard]] __device__ Inputs read(int first) const {
    if constexpr (requires { Model::needs_zero_padding; }) {
      if (padding_) return {};
    }
    return {real_.read(first), Model::currents == 2 ? imag_.read(first) : Eight{}};
  }

 private:
  TilePair real_, imag_;
  bool padding_;
};

/// Unlike store_real(), it also works in code for a compute capability under 8.0.
__device__ __forceinline__ void store_bf16(void* data, Index i, float x) {
#if __CUDA_ARCH__ >= 800
  store_real(data, DType::bf16, i, x);
#else
  const unsigned bits = __float_as_uint(x);
  const unsigned nearest_even = (bits + 0x7fffU + (bits >> 16U & 1U)) >> 16U;
  static_cast<std::uint16_t*>(data)[i] = isnan(x) ? 0x7fffU : nearest_even;
#endif
}

/// A stretch of this lane's neuron, straight from memory. What the tensor lacks is zero.
__device__ __forceinline__ Eight read_stretch(const Tensor& t, const Column& column, int first) {
  const auto as = [&](DType type) {
    const Index stride = Index{t.pitch()} * t.batch;
    const Index own = column.row(t, first) * t.pitch() + column.neuron();
    Eight x;
#pragma unroll
    for (int j = 0; j < stretch; ++j)
      x.v[j] = first + j < t.steps ? load_real(t.data, type, own + j * stride) : 0;
    return x;
  };
  if (t.type == DType::f32) return as(DType::f32);
  return t.type == DType::f16 ? as(DType::f16) : as(DType::bf16);
}

/// Writes `length` steps of this lane's neuron, in f32 or bf16, if the tensor is there.
__device__ __forceinline__ void store_stretch(const Tensor& t, const Column& column, int first,
                                              int length, const Eight& x) {
  if (t.data == nullptr) return;
  const Index stride = t.row_bytes() * t.batch;
  char* row = t.row<char>(column.row(t, first));
  const auto as = [&](DType type) {
    char* own = row + column.neuron() * bits_of(type) / 8;
#pragma unroll
    for (int j = 0; j < stretch; ++j, own += stride) {
      if (j < length)
        type == DType::f32 ? store_real(own, type, 0, x.v[j]) : store_bf16(own, 0, x.v[j]);
    }
  };
  t.type == DType::f32 ? as(DType::f32) : as(DType::bf16);
}

template <class State, class Place>
__device__ StoredState<State> snapshot(const ops::Cells& cells, const Place& column, int first) {
  const Index floats = Index{sizeof(State) / sizeof(float)} * cells.real.batch * cells.real.pitch();
  return {cells.snapshots != nullptr ? cells.snapshots + first / stretch * floats : nullptr,
          cells.real, column};
}

template <class Model, class Place>
__device__ void add_neuron_parameters(const ops::CellBackward& op, const Place& column,
                                      const float* d) {
  const Tensor& like = op.cells.real;
  if (op.d_neuron_parameters == nullptr || column.neuron() >= like.features) return;
#pragma unroll
  for (int k = 0; k < Model::neuron_parameters; ++k) {
    op.d_neuron_parameters[(Index{k} * like.batch + column.sample) * like.features +
                           column.neuron()] += d[k];
  }
}

}  // namespace snn::cuda
