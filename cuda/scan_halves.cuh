// Tiles of 16-bit numbers, read and written eight steps at a time by the instructions that move
// matrices. Those give lane 4 g + q the neuron 8 q + g of its column.
#pragma once

#include "core/ops/kernels.hpp"
#include "cuda/mma.cuh"
#include "cuda/scan_simple.cuh"
#include "cuda/scan_spikes.cuh"

namespace snn::cuda {

/// Whether the forward scan of a Simple form can work on such tiles.
template <class Model>
bool suits_halves(const ops::NeuronForward& op) {
  return op.voltage.data == nullptr && (op.slope.data == nullptr || op.slope.type == DType::bf16) &&
         op.current.type == current_type<Model> && has_early_lag<Model>(op.spike_lag) &&
         op.current.steps >= tile_steps;
}

struct MatrixColumn : Column {
  using Column::Column;

  /// Within the word.
  __device__ static int own() { return lane() % 4 * 8 + lane() / 4; }
  // Templates call it, so hiding that of Column is enough.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  [[nodiscard]] __device__ int neuron() const { return word * word_bits + own(); }

  /// Moves a word for each neuron from the lanes of a Column to these, and back.
  __device__ static Word from_plain(Word x) { return __shfl_sync(all_lanes, x, own()); }
  __device__ static Word to_plain(Word x) {
    return __shfl_sync(all_lanes, x, lane() % 8 * 4 + lane() / 8);
  }

  /// The step of the eight, and the piece of it, that this lane points at.
  __device__ static int step() { return lane() / 8 * 2 + lane() % 2; }
  __device__ static int piece() { return lane() % 8 / 2; }
};

/// Eight steps of a lane's neuron.
template <DType Type>
struct EightSteps {
  uint4 pairs;

  __device__ __forceinline__ explicit EightSteps(const uint4& loaded) : pairs(loaded) {}
  /// `step` is this lane's, with MatrixColumn::step() added.
  __device__ __forceinline__ EightSteps(const uint4* steps, int step)
      : pairs(load_matrices<true>(steps + 4 * step + MatrixColumn::piece())) {}

  [[nodiscard]] __device__ __forceinline__ int whole(int j) const {
    if constexpr (Type != DType::i16) return static_cast<int>(get(j));
    return static_cast<std::int16_t>(pair(j) >> j % 2 * 16);
  }
  [[nodiscard]] __device__ __forceinline__ float get(int j) const {
    if constexpr (Type == DType::bf16)
      return __uint_as_float(j % 2 == 0 ? pair(j) << 16U : pair(j) & 0xffff0000U);
    const unsigned both = pair(j);
    std::uint16_t halves[2];
    memcpy(halves, &both, sizeof(both));
    return load_real(halves, Type, j % 2);
  }
  /// The word that holds step j.
  [[nodiscard]] __device__ __forceinline__ unsigned pair(int j) const {
    return j < 2 ? pairs.x : j < 4 ? pairs.y : j < 6 ? pairs.z : pairs.w;
  }
};

using Halves = Tile<DType::bf16>;

__device__ __forceinline__ EightSteps<DType::bf16> read_eight(const Halves& tile, int first) {
  return {tile.data, first + MatrixColumn::step()};
}

__device__ __forceinline__ float read_one(const Halves& tile, int step) {
  return load_real(tile.data, DType::bf16, step * word_bits + MatrixColumn::own());
}

__device__ __forceinline__ void write_eight(Halves& tile, int first, const Eight& x) {
#if __CUDA_ARCH__ >= 900
  store_matrices<true>(tile.data + 4 * (first + MatrixColumn::step()) + MatrixColumn::piece(),
                       pack_halves(DType::bf16, x));
#else
#pragma unroll
  for (int j = 0; j < 8; ++j)
    store_real(tile.data, DType::bf16, (first + j) * word_bits + MatrixColumn::own(), x.v[j]);
#endif
}

}  // namespace snn::cuda
