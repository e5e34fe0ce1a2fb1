// Dense layers on spikes, forward and the weights' gradient, on tensor cores. The spikes go from
// bits straight to registers, so unlike a library's product this needs no copy of them in bf16.
//
// A block makes 128 rows by 64 outputs of the result, 32 rows in each warp. The other factor is the
// weights or the gradient of the currents, and passes through shared memory in 64 terms at a time.
#include <cuda_pipeline.h>

#include "core/ops/reduce.hpp"
#include "cuda/mma.cuh"
#include "cuda/synapses.cuh"

namespace snn::cuda::spike_products {
namespace {

constexpr int threads = 128;
constexpr int tile_rows = 128;
constexpr int tile_outputs = 64;
constexpr int tile_terms = 64;
constexpr int stages = 4;

/// The margin spreads the rows over the banks.
using Stage = uint4[tile_terms][tile_outputs / 8 + 1];

/// The factor that is numbers: a matrix in bf16.
struct Numbers {
  const uint4* data;
  int rows, runs;  // A row's pitch, in runs of eight.
};

using Sums = float[2][tile_outputs / 8][4];

/// Bits 14 + shift and 30 + shift as two bf16, each 0 or 2.
__device__ __forceinline__ unsigned twos(Word bits, unsigned shift) {
  return (bits >> shift | bits << (32 - shift) % 32) & 0x40004000U;
}

/// Adds 16 terms of a stage to a warp's sums.
__device__ __forceinline__ void add_terms(Sums& c, const uint4 (&a)[2], const Stage& stage,
                                          int first) {
  const unsigned lane = threadIdx.x % 32;
#pragma unroll
  for (int j = 0; j < tile_outputs / 8; j += 2) {
    const uint4 b = load_matrices<true>(&stage[first + lane % 16][j + lane / 16]);
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      mma(c[m][j], a[m], b.x, b.y);
      mma(c[m][j + 1], a[m], b.z, b.w);
    }
  }
}

/// Goes through the terms [begin, end). Term k of a stage stands in its row place(k). It calls
/// fetch_spikes(count, first term) three stages before add(count, stage).
template <class Place, class Fetch, class Add>
__device__ __forceinline__ void for_each_stage(const Numbers& numbers, int first_output, int begin,
                                               int end, const Place& place,
                                               const Fetch& fetch_spikes, const Add& add) {
  __shared__ Stage ring[stages];
  const auto own = static_cast<int>(threadIdx.x);
  const int run = first_output / 8 + own % 8;
  const auto fetch = [&](unsigned count) {
    const int first = begin + static_cast<int>(count) * tile_terms;
    if (first < end) {
      Stage& stage = ring[count % stages];
#pragma unroll
      for (int k = own / 8; k < own / 8 + tile_terms; k += threads / 8) {
        const bool there = first + k < min(end, numbers.rows) && run < numbers.runs;
        copy_or_clear(&stage[place(k)][own % 8],
                      numbers.data + (there ? Index{first + k} * numbers.runs + run : 0), there);
      }
      fetch_spikes(count, first);
    }
    __pipeline_commit();
  };
#pragma unroll 1
  for (unsigned count = 0; count < stages - 1; ++count) fetch(count);
#pragma unroll 1
  for (unsigned count = 0; begin + static_cast<int>(count) * tile_terms < end; ++count) {
    __pipeline_wait_prior(stages - 2);
    __syncthreads();
    fetch(count + stages - 1);
    add(count, ring[count % stages]);
  }
}

__device__ __forceinline__ void store_pair(void* row, DType type, int pair, const float2& x) {
  if (type == DType::f32) static_cast<float2*>(row)[pair] = x;
  if (type != DType::f32) static_cast<unsigned*>(row)[pair] = pack_pair(type, x.x, x.y);
}

__global__ void __launch_bounds__(threads, 4)
    multiply(const __grid_constant__ ops::SynapseForward op, const Numbers weights,
             const Divisor slices) {
  const auto own = static_cast<int>(threadIdx.x);
  const int2 tile = slices.split(static_cast<int>(blockIdx.x));
  const Index first_row = Index{tile.x} * tile_rows;
  // The spikes come for four stages at once, so that each row gives a whole sector of memory.
  __shared__ Word spikes[2][tile_rows][2 * stages + 1];
  const auto rows = static_cast<int>(min<Index>(op.input.rows() - first_row, tile_rows));
  const Word* input = op.input.row<Word>(first_row);
  const int words = op.input.words();
  const int row = own / 32 * 32 + own % 32 / 4;
  Sums c{};
  // A register has the bits k and k + 16 of a word, so the weights are put in that order.
  const auto place = [](int k) { return (k & 32) + k % 16 * 2 + k % 32 / 16; };
  const auto fetch_spikes = [&](unsigned count, int first) {
    if (count % stages != 0) return;
    const int word = first / word_bits + own % 8;
#pragma unroll
    for (int r = own / 8; r < own / 8 + tile_rows; r += threads / 8) {
      const bool there = r < rows && word < words;
      copy_or_clear(&spikes[count / stages % 2][r][own % 8], input + (there ? r * words + word : 0),
                    there);
    }
  };
  for_each_stage(weights, tile.y * tile_outputs, 0, op.input.features, place, fetch_spikes,
                 [&](unsigned count, const Stage& stage) {
#pragma unroll
                   for (int i = 0; i < tile_terms / 16; ++i) {
                     const auto part = [&](int r, unsigned shift) {
                       const Word bits =
                           spikes[count / stages % 2][row + 8 * r][count % stages * 2 + i / 2];
                       return twos(rotate_left(bits, 14 - own % 4), i % 2 * 8 + shift);
                     };
                     add_terms(c,
                               {{part(0, 0), part(1, 0), part(0, 4), part(1, 4)},
                                {part(2, 0), part(3, 0), part(2, 4), part(3, 4)}},
                               stage, 16 * i);
                   }
                 });

  const float factor = op.input.gain / 2;
  const auto store = [&](DType type) {
#pragma unroll
    for (int r = 0; r < 4; ++r) {
      if (first_row + row + 8 * r >= op.input.rows()) break;
      void* to = op.current.row<void>(first_row + row + 8 * r);
#pragma unroll
      for (int j = 0; j < tile_outputs / 8; ++j) {
        const int pair = tile.y * (tile_outputs / 2) + 4 * j + own % 4;
        const float2 x{factor * c[r / 2][j][r % 2 * 2], factor * c[r / 2][j][r % 2 * 2 + 1]};
        if (2 * pair >= op.current.features) continue;
        store_pair(to, type, pair, x);
      }
    }
  };
  op.current.type == DType::f32 ? store(DType::f32) : store(op.current.type);
}

/// A block sums `share` rows into the part blockIdx.y of `out`.
__global__ void __launch_bounds__(threads, 4)
    correlate(const __grid_constant__ ops::SynapseGradient op, const Divisor slices, int share,
              float* out) {
  const auto own = static_cast<int>(threadIdx.x);
  const int g = own % 32 / 4;
  const int2 tile = slices.split(static_cast<int>(blockIdx.x));
  const auto rows = static_cast<int>(op.input.rows());
  const int begin = static_cast<int>(blockIdx.y) * share;
  const int end = min(begin + share, rows);
  const Numbers d_current{op.d_current.row<uint4>(0), rows, op.d_current.pitch() / 8};
  const int words = op.input.words();
  const int word = 4 * tile.x + own % 4;
  Sums c{};
  __shared__ __align__(8) Word spikes[stages][4][tile_terms + 8];
  const auto fetch_spikes = [&](unsigned count, int first) {
#pragma unroll
    for (int k = own / 4; k < own / 4 + tile_terms; k += threads / 4) {
      const bool there = first + k < end && word < words;
      copy_or_clear(&spikes[count % stages][own % 4][k],
                    op.input.row<Word>(0) + (there ? Index{first + k} * words + word : 0), there);
    }
  };
  // A lane has four neighbouring inputs: a nibble of its warp's word, in each of two rows.
  const auto nibbles = [&](unsigned count, int first) {
    const uint2 pair =
        reinterpret_cast<const uint2*>(&spikes[count % stages][own / 32][first])[own % 4];
    return rotate_left(__byte_perm(pair.x, pair.y, 0x4000 + g / 2 * 0x1010), 6 - g % 2 * 4);
  };
  for_each_stage(
      d_current, tile.y * tile_outputs, begin, end, [](int k) { return k; }, fetch_spikes,
      [&](unsigned count, const Stage& stage) {
#pragma unroll
        for (int first = 0; first < tile_terms; first += 16) {
          const Word early = nibbles(count, first);
          const Word late = nibbles(count, first + 8);
          add_terms(c,
                    {{twos(early, 0), twos(early, 1), twos(late, 0), twos(late, 1)},
                     {twos(early, 2), twos(early, 3), twos(late, 2), twos(late, 3)}},
                    stage, first);
        }
      });

  const int outputs = op.descriptor.out_channels;
  const float factor = op.input.gain / 2;
#pragma unroll
  for (int r = 0; r < 4; ++r) {
    const int input = tile.x * tile_rows + own / 32 * 32 + 4 * g + r;
    if (input >= op.input.features) break;
    float* to = out + blockIdx.y * op.descriptor.weights() + Index{input} * outputs;
#pragma unroll
    for (int j = 0; j < tile_outputs / 8; ++j) {
      const int n = tile.y * tile_outputs + 8 * j + own % 4 * 2;
      const float2 x{factor * c[r / 2][j][r % 2 * 2], factor * c[r / 2][j][r % 2 * 2 + 1]};
      store_two(to, n, outputs, x);
    }
  }
}

int slices_of(const ConvDescriptor& w) { return ceil_div(w.out_channels, tile_outputs); }

int tiles_of(const ops::SynapseGradient& op) {
  return ceil_div(op.input.features, tile_rows) * slices_of(op.descriptor);
}

int max_parts(const Stream& stream, const ops::SynapseGradient& op) {
  const Index filling = 3 * stream.multiprocessors / tiles_of(op);
  return static_cast<int>(max<Index>(min(filling, op.input.rows() / (4 * tile_terms)), 1));
}

/// With more outputs, converting the spikes costs less than a library's faster product saves.
bool is_moderate(const ConvDescriptor& w, const Tensor& input, DType arithmetic) {
  return w.dense() && input.type == DType::bits && arithmetic == DType::bf16 &&
         (w.out_channels <= 1024 || w.weights() < (1 << 20));
}

}  // namespace

// A long row is not cut into parts, so it needs enough tiles to keep the GPU busy.
bool suits(const ops::SynapseForward& op) {
  const Index tiles = ceil_div<Index>(op.input.rows(), tile_rows) * slices_of(op.descriptor);
  return is_moderate(op.descriptor, op.input, op.weights.type) &&
         (op.input.features <= short_row || tiles >= 128);
}

bool suits(const ops::SynapseGradient& op) {
  return is_moderate(op.descriptor, op.input, op.d_current.type);
}

void forward(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  const Numbers weights{static_cast<const uint4*>(op.weights.data), w.in_channels,
                        ceil_div(w.out_channels, 8)};
  launch_overlapping(stream, multiply, ceil_div<Index>(op.input.rows(), tile_rows) * slices_of(w),
                     threads, op, weights, Divisor(slices_of(w)));
}

std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op) {
  const int parts = max_parts(stream, op);
  return parts == 1 ? 0 : parts * op.descriptor.weights() * sizeof(float);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  const auto rows = static_cast<int>(op.input.rows());
  const int share = ceil_div(ceil_div(rows, max_parts(stream, op)), tile_terms) * tile_terms;
  const int parts = ceil_div(rows, share);
  auto* sums = parts == 1 ? op.d_weights : static_cast<float*>(op.workspace);
  launch_overlapping(stream, correlate, dim3(tiles_of(op), parts), threads, op,
                     Divisor(slices_of(op.descriptor)), share, sums);
  if (parts > 1)
    run_portable(stream, ops::SumRows{sums, parts, op.descriptor.weights(), op.d_weights});
}

}  // namespace snn::cuda::spike_products
