// Synapses as tiled matrix products, C[m, n] = the sum over k of A[m, k] B[k, n]. A convolution's
// patches are gathered on the way to shared memory, so one kernel serves every convolution
// descriptor.
#include <cuda_bf16.h>
#include <mma.h>

#include <type_traits>

#include "core/ops/reduce.hpp"
#include "cuda/operands.cuh"
#include "cuda/synapses.cuh"

namespace snn::cuda::products {
namespace {

constexpr int threads = 128;
constexpr int tile_m = 128;
constexpr int tile_k = 32;

/// An operand's tile in shared memory, and each thread's share of the next one in registers.
/// Its outer index is m or n. If KInColumns it is [Outer, tile_k], else [tile_k, Outer].
template <DType Type, int Outer, bool KInColumns>
struct Operand {
  using Element = typename Packed<Type>::Element;
  static constexpr int rows = KInColumns ? Outer : tile_k;
  static constexpr int columns = KInColumns ? tile_k : Outer;
  static constexpr int pitch = columns + 16 / sizeof(Element);  // Spreads rows over the banks.
  static constexpr int bytes = rows * pitch * sizeof(Element);
  static constexpr int row_runs = columns / 8;
  static constexpr int rows_at_once = threads / row_runs;
  static constexpr int share = ceil_div(rows, rows_at_once);

  Element* tile;
  Packed<Type> next[share];

  __device__ static int row(int i) {
    return static_cast<int>(threadIdx.x) / row_runs + i * rows_at_once;
  }
  __device__ static int column() { return static_cast<int>(threadIdx.x) % row_runs * 8; }

  template <class Source>
  __device__ __forceinline__ void fetch(const Source& source, int outer, int k) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      if (rows < rows_at_once && row(i) >= rows) break;
      next[i] = source.template fetch<Type>((KInColumns ? outer : k) + row(i),
                                            (KInColumns ? k : outer) + column());
    }
  }

  template <class Source>
  __device__ __forceinline__ void stash(const Source& source) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      if (rows < rows_at_once && row(i) >= rows) break;
      *reinterpret_cast<Packed<Type>*>(tile + row(i) * pitch + column()) = source.finish(next[i]);
    }
  }

  [[nodiscard]] __device__ __forceinline__ const Element* at(int outer, int k) const {
    return KInColumns ? tile + outer * pitch + k : tile + k * pitch + outer;
  }
};

template <DType Type, int TileN>
struct Accumulator;

/// A thread has eight rows, 16 apart, and TileN / 8 columns, 8 apart.
template <int TileN>
struct Accumulator<DType::f32, TileN> {
  float c[8][TileN / 8]{};

  __device__ static int m(int i) { return static_cast<int>(threadIdx.x) / 8 + 16 * i; }
  __device__ static int n(int j) { return static_cast<int>(threadIdx.x) % 8 + 8 * j; }

  template <bool AK, bool BK>
  __device__ __forceinline__ void add(const Operand<DType::f32, tile_m, AK>& a,
                                      const Operand<DType::f32, TileN, BK>& b) {
#pragma unroll 4
    for (int k = 0; k < tile_k; ++k) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
#pragma unroll
        for (int j = 0; j < TileN / 8; ++j) c[i][j] += *a.at(m(i), k) * *b.at(n(j), k);
      }
    }
  }

  __device__ __forceinline__ void store(float* out, int pitch) const {
#pragma unroll
    for (int i = 0; i < 8; ++i) {
#pragma unroll
      for (int j = 0; j < TileN / 8; ++j) out[m(i) * pitch + n(j)] = c[i][j];
    }
  }
};

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
namespace wmma = nvcuda::wmma;

/// A warp has 32 rows, on the tensor cores.
template <int TileN>
struct Accumulator<DType::bf16, TileN> {
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[2][TileN / 16];

  __device__ __forceinline__ Accumulator() {
#pragma unroll
    for (int i = 0; i < 2 * (TileN / 16); ++i) wmma::fill_fragment(c[i % 2][i / 2], 0.0F);
  }

  __device__ static int m(int i) { return static_cast<int>(threadIdx.x) / 32 * 32 + 16 * i; }

  template <bool AK, bool BK>
  __device__ __forceinline__ void add(const Operand<DType::bf16, tile_m, AK>& a,
                                      const Operand<DType::bf16, TileN, BK>& b) {
    using ALayout = std::conditional_t<AK, wmma::row_major, wmma::col_major>;
    using BLayout = std::conditional_t<BK, wmma::col_major, wmma::row_major>;
    const auto load = [](auto& fragment, const auto& operand, int outer, int k) {
      wmma::load_matrix_sync(fragment, reinterpret_cast<const __nv_bfloat16*>(operand.at(outer, k)),
                             operand.pitch);
    };
#pragma unroll
    for (int k = 0; k < tile_k; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, __nv_bfloat16, ALayout> left[2];
      wmma::fragment<wmma::matrix_b, 16, 16, 16, __nv_bfloat16, BLayout> right;
      load(left[0], a, m(0), k);
      load(left[1], a, m(1), k);
#pragma unroll
      for (int j = 0; j < TileN / 16; ++j) {
        load(right, b, 16 * j, k);
        wmma::mma_sync(c[0][j], left[0], right, c[0][j]);
        wmma::mma_sync(c[1][j], left[1], right, c[1][j]);
      }
    }
  }

  __device__ __forceinline__ void store(float* out, int pitch) const {
#pragma unroll
    for (int i = 0; i < 2 * (TileN / 16); ++i) {
      wmma::store_matrix_sync(out + m(i % 2) * pitch + i / 2 * 16, c[i % 2][i / 2], pitch,
                              wmma::mem_row_major);
    }
  }
};
constexpr bool has_tensor_cores = true;
#else
constexpr bool has_tensor_cores = false;
#endif

struct Product {
  Patches a;
  Strided b;
  Strided c;  // With a split, one C below the other.
  float factor;
  int m, k;
  int split_k;  // The share of k that a block sums.
};

template <DType Type, int TileN, bool AK, bool BK>
__global__ void __launch_bounds__(threads)
    multiply(unsigned first_y, const __grid_constant__ Product p) {
  if constexpr (Type == DType::f32 || has_tensor_cores) {
    using A = Operand<Type, tile_m, AK>;
    using B = Operand<Type, TileN, BK>;
    constexpr int c_pitch = TileN + 4;
    __shared__ __align__(128) char memory[max<int>(A::bytes + B::bytes, tile_m * c_pitch * 4)];
    A a{reinterpret_cast<typename A::Element*>(memory), {}};
    B b{reinterpret_cast<typename B::Element*>(memory + A::bytes), {}};
    const int m = static_cast<int>(blockIdx.x) * tile_m;
    const int n = static_cast<int>(first_y + blockIdx.y) * TileN;
    const int begin = static_cast<int>(blockIdx.z) * p.split_k;
    const int end = min(begin + p.split_k, p.k);

    Accumulator<Type, TileN> sums;
    for (int k = begin - tile_k; k < end; k += tile_k) {
      if (k >= begin) {
        a.stash(p.a);
        b.stash(p.b);
        __syncthreads();
      }
      if (k + tile_k < end) {
        a.fetch(p.a, m, k + tile_k);
        b.fetch(p.b, n, k + tile_k);
      }
      if (k >= begin) {
        sums.add(a, b);
        __syncthreads();
      }
    }

    auto* c = reinterpret_cast<float*>(memory);
    sums.store(c, c_pitch);
    __syncthreads();
    for (int i = static_cast<int>(threadIdx.x); i < tile_m * TileN / 8; i += threads) {
      const int row = i / (TileN / 8);
      const int column = i % (TileN / 8) * 8;
      if (m + row >= p.m) break;
      const Eight x = load_eight<DType::f32>(c, row * c_pitch + column, 8, true).unpack();
      p.c.store(static_cast<int>(blockIdx.z) * p.m + m + row, n + column, x * p.factor);
    }
  }
}

int tile_n(int columns) { return columns <= 16 ? 16 : columns <= 32 ? 32 : 64; }

template <bool AK, bool BK>
void run(const Stream& stream, DType type, const Product& p) {
  const int width = tile_n(p.c.columns());
  const auto of_width = [&]<DType Type>() {
    return width == 16   ? multiply<Type, 16, AK, BK>
           : width == 32 ? multiply<Type, 32, AK, BK>
                         : multiply<Type, 64, AK, BK>;
  };
  const auto kernel = type == DType::f32 ? of_width.template operator()<DType::f32>()
                                         : of_width.template operator()<DType::bf16>();
  const dim3 blocks(ceil_div(p.m, tile_m), ceil_div(p.c.columns(), width),
                    ceil_div(p.k, p.split_k));
  launch_in_slabs(stream, kernel, blocks, threads, p);
}

/// A block would take long over more terms than these, while most of the GPU may have no work.
constexpr int long_sum = 1 << 16;
constexpr int split_tiles = 256;  // The most that the parts of such a sum make up together.

__global__ void add_parts(const Strided parts, int count, const Strided to) {
  const int row = static_cast<int>(blockIdx.x);
  for (int column = 8 * static_cast<int>(threadIdx.x); column < to.columns();
       column += 8 * threads) {
    Eight total{};
    for (int part = 0; part < count; ++part)
      total += parts.fetch<DType::f32>(part * to.rows() + row, column).unpack();
    to.store(row, column, total);
  }
}

/// A weight gradient has few tiles and a long sum, which is split until the GPU is full.
int max_parts(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const int tiles = ceil_div(w.fan_in(), tile_m) * ceil_div(w.out_channels, tile_n(w.out_channels));
  const int length = static_cast<int>(op.input.rows()) * w.out_pixels();
  return max(min(6 * stream.multiprocessors / tiles, length / (4 * tile_k)), 1);
}

}  // namespace

// It never splits its sums, so that playback gives the same bits for any number of rows.
void forward(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  const Patches a(w, op.input);
  run<true, false>(stream, op.weights.type,
                   {a,
                    Strided::matrix(op.weights.data, op.weights.type, w.fan_in(), w.out_channels,
                                    ops::Weights::pitch(op.weights.type, w.out_channels)),
                    Strided::pixels(op.current, w.out_channels), op.input.scale(), a.rows(),
                    a.columns(), a.columns()});
}

std::size_t workspace_bytes(const ops::SynapseBackward& op) {
  const ConvDescriptor w = op.descriptor.reversed();
  const std::size_t tile = tile_m * tile_n(w.out_channels);
  return w.fan_in() > long_sum ? split_tiles * tile * sizeof(float) : 0;
}

void backward(const Stream& stream, const ops::SynapseBackward& op) {
  const ConvDescriptor& w = op.descriptor;
  const Patches a(w.reversed(), op.d_current);
  const Strided d_input = Strided::pixels(op.d_input, w.in_channels);
  Product p{a,          Strided::exchanged(op.weights.data, op.weights.type, w),
            d_input,    1,
            a.rows(),   a.columns(),
            a.columns()};
  const Index tiles = Index{ceil_div(p.m, tile_m)} * ceil_div(w.in_channels, tile_n(w.in_channels));
  if (p.k > long_sum && 2 * tiles <= split_tiles && op.workspace != nullptr)
    p.split_k = ceil_div(p.k, static_cast<int>(split_tiles / tiles) * tile_k) * tile_k;
  const int parts = ceil_div(p.k, p.split_k);
  if (parts > 1)
    p.c = Strided::matrix(op.workspace, DType::f32, parts * p.m, w.in_channels,
                          ceil_div(w.in_channels, 8) * 8);
  run<true, true>(stream, op.weights.type, p);
  if (parts > 1) launch(stream, add_parts, p.m, threads, p.c, parts, d_input);
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  const int parts = max_parts(stream, op);
  return parts == 1 ? 0 : parts * op.descriptor.weights() * sizeof(float);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const ConvDescriptor& w = op.descriptor;
  const Patches a(w, op.input);
  const int split = ceil_div(ceil_div(a.rows(), max_parts(stream, op)), tile_k) * tile_k;
  const int parts = ceil_div(a.rows(), split);
  auto* sums = parts == 1 ? op.d_weights : static_cast<float*>(op.workspace);
  run<false, false>(
      stream, op.d_current.type,
      {a, Strided::pixels(op.d_current, w.out_channels),
       Strided::matrix(sums, DType::f32, parts * w.fan_in(), w.out_channels, w.out_channels),
       op.input.scale(), a.columns(), a.rows(), split});
  if (parts > 1) run_portable(stream, ops::SumRows{sums, parts, w.weights(), op.d_weights});
}

}  // namespace snn::cuda::products
