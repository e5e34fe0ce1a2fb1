// Event-driven weight gradients. The spikes are transposed, so that a block can list the rows in
// which one input fired and sum d_current over them, in a fixed order and without atomics. For a
// convolution that gives a gradient for each input pixel, and these are then summed.
#include <cub/block/block_scan.cuh>

#include "core/ops/reduce.hpp"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::events {
namespace {

constexpr int threads = 256;
/// Up to so many, one warp is enough for an input that fires in all of them.
constexpr int few_rows = 4096;

/// Words in a row of the transposed spikes: whole tiles of 256 rows.
Index transposed_words(const Tensor& spikes) { return ceil_div<Index>(spikes.rows(), threads) * 8; }

std::size_t transposed_bytes(const Tensor& spikes) {
  return spikes.pitch() * transposed_words(spikes) * sizeof(Word);
}

/// A block turns 256 rows of 8 words into 256 features of 8 words.
__global__ void __launch_bounds__(threads)
    transpose(unsigned first_y, const Tensor spikes, Word* out, Index words) {
  __shared__ Word tile[threads][9];
  const unsigned block_y = first_y + blockIdx.y;
  const int own = static_cast<int>(threadIdx.x);
#pragma unroll
  for (int i = own; i < threads * 8; i += threads) {
    const Index row = Index{blockIdx.x} * threads + i / 8;
    const int word = static_cast<int>(block_y) * 8 + i % 8;
    const bool stored = row < spikes.rows() && word < spikes.words();
    tile[i / 8][i % 8] = stored ? spikes.row<Word>(row)[word] : 0;
  }
  __syncthreads();
  Word t[8];
#pragma unroll
  for (int k = 0; k < 8; ++k) t[k] = transpose_bits(tile[k * 32 + own % 32][own / 32]);
  // Neighbours swap halves, so that together they write a whole sector of memory at a time.
  const bool odd = own % 2 != 0;
  Word other[4];
#pragma unroll
  for (int k = 0; k < 4; ++k) other[k] = __shfl_xor_sync(all_lanes, odd ? t[k] : t[4 + k], 1);
  const Index feature = Index{block_y} * threads + (own & ~1);
  if (feature >= spikes.pitch()) return;
  auto* to = reinterpret_cast<uint4*>(out + feature * words + Index{blockIdx.x} * 8) + own % 2;
  const uint4 taken{other[0], other[1], other[2], other[3]};
  to[0] = odd ? taken : uint4{t[0], t[1], t[2], t[3]};
  to[words / 4] = odd ? uint4{t[4], t[5], t[6], t[7]} : taken;
}

constexpr int sum_threads = 128;
constexpr int list_capacity = 1024;
using Scan = cub::BlockScan<int, sum_threads, cub::BLOCK_SCAN_WARP_SCANS>;

/// Lists, in order, the set bits of some words, and calls use(count) whenever
/// the list is full and at the end.
template <class Use>
__device__ __forceinline__ void list_rows(const Word* fired, int words, int* list, const Use& use) {
  __shared__ typename Scan::TempStorage scan;
  const int share = ceil_div(words, +sum_threads);
  const int first = min(static_cast<int>(threadIdx.x) * share, words);
  const int last = min(first + share, words);
  int own = 0;
#pragma unroll 4
  for (int w = first; w < last; ++w) own += __popc(fired[w]);
  int place = 0;
  int total = 0;
  Scan(scan).ExclusiveSum(own, place, total);

  const int end = place + own;
  int word = first - 1;
  Word bits = 0;
  for (int listed = 0; listed < total; listed += list_capacity) {
    for (; place < min(end, listed + list_capacity); ++place, bits &= bits - 1) {
      while (bits == 0) bits = fired[++word];
      list[place - listed] = word * word_bits + __ffs(static_cast<int>(bits)) - 1;
    }
    __syncthreads();
    use(min(total - listed, +list_capacity));
    __syncthreads();
  }
}

/// An input reaches taps * ceil(out_channels / 8) runs of eight outputs. A block takes `runs` of
/// them, and its threads form groups of `runs` that share out the rows.
template <DType Type>
__global__ void __launch_bounds__(sum_threads)
    sum_rows_of_spikes(unsigned first_y, const ops::SynapseGradient op, const Word* fired,
                       int words, int runs, float* out) {
  constexpr int in_flight = Type == DType::f32 ? 4 : 8;
  __shared__ int list[list_capacity];
  __shared__ Packed<DType::f32> partials[sum_threads];

  const ConvDescriptor& w = op.descriptor;
  const int own = static_cast<int>(threadIdx.x);
  const int feature = static_cast<int>(blockIdx.x);
  const int groups = sum_threads / runs;
  const int group = own / runs;
  const int run = static_cast<int>(first_y + blockIdx.y) * runs + own % runs;
  const int tap_runs = ceil_div(w.out_channels, 8);
  const int tap = run / tap_runs;
  const int n = run % tap_runs * 8;
  const int left = w.out_channels - n;
  const int pixel = feature / w.in_channels;
  const bool working = tap < w.taps() && group < groups;
  const int target = !working ? -1 : w.dense() ? 0 : w.reversed().source(pixel, tap);
  const Index offset = Index{target} * w.out_channels + n;
  // A dense layer's rows are padded, and what is read of the padding is never stored.
  const bool whole = w.out_channels % 8 == 0 || w.out_pixels() == 1;

  Eight total{};
  list_rows(fired + Index{feature} * words, words, list, [&](int count) {
    for (int i = group; i < count && target >= 0; i += groups * in_flight) {
      Packed<Type> rows[in_flight]{};
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        const int entry = i + k * groups;
        if (entry < count)
          rows[k] = load_eight<Type>(op.d_current.row<void>(list[entry]), offset, left, whole);
      }
#pragma unroll
      for (const auto& row : rows) total += row.unpack();
    }
  });

  partials[own] = Packed<DType::f32>::pack(total);
  __syncthreads();
  if (group != 0 || !working) return;
  for (int g = 1; g < groups; ++g) total += partials[own + g * runs].unpack();
  const Index row = (Index{pixel} * w.taps() + tap) * w.in_channels + feature % w.in_channels;
  store_eight(out, DType::f32, row * w.out_channels + n, left, w.out_channels % 8 == 0,
              total * op.input.gain);
}

/// A large transposition slows the scans beside it by more than it takes alone.
bool transposes_early(const ops::SynapseGradient& op) {
  return prepares(op) && transposed_bytes(op.input) < (std::size_t{4} << 20U);
}

void transpose_input(const Stream& stream, const ops::SynapseGradient& op) {
  const Index words = transposed_words(op.input);
  prefer_shared(transpose);
  launch_in_slabs(stream, transpose, dim3(words / 8, ceil_div(op.input.words(), 8)), threads,
                  op.input, static_cast<Word*>(op.workspace), words);
}

}  // namespace

// Beside the gradient of many weights the transposition does not count, but its memory would.
bool prepares(const ops::SynapseGradient& op) { return op.descriptor.weights() < (1 << 25); }

std::size_t workspace_bytes(const ops::SynapseGradient& op) {
  const int pixels = op.descriptor.in_pixels();
  return transposed_bytes(op.input) +
         (pixels > 1 ? pixels * op.descriptor.weights() * sizeof(float) : 0);
}

void prepare(const Stream& stream, const ops::SynapseGradient& op) {
  if (transposes_early(op)) transpose_input(stream, op);
}

void gradient(const Stream& stream, const ops::SynapseGradient& op) {
  if (!transposes_early(op)) transpose_input(stream, op);
  const ConvDescriptor& w = op.descriptor;
  if (w.dense() && op.input.rows() <= few_rows) {
    const Tensor fired{op.workspace,
                       DType::bits,
                       op.input.features,
                       1,
                       static_cast<int>(transposed_words(op.input)) * word_bits,
                       0,
                       op.input.gain};
    sum_rows(stream, {fired,
                      {op.d_current.data, op.d_current.type, op.d_current.pitch()},
                      {op.d_weights, DType::f32, w.out_channels},
                      w.out_channels});
    return;
  }
  // Slices of a dense layer's outputs run one after the other, so that each stays in the cache.
  const Index cached_bytes = stream.cache_bytes / 2;
  const int all_runs = w.taps() * ceil_div(w.out_channels, 8);
  const Index cached_runs = cached_bytes / (op.input.rows() * bits_of(op.d_current.type));
  const int slices =
      ceil_div<int>(all_runs, w.dense() ? max<Index>(min<Index>(cached_runs, 64), 16) : 64);
  auto* by_pixel =
      reinterpret_cast<float*>(static_cast<char*>(op.workspace) + transposed_bytes(op.input));
  const auto kernel = op.d_current.type == DType::f32 ? sum_rows_of_spikes<DType::f32>
                                                      : sum_rows_of_spikes<DType::bf16>;
  launch_in_slabs(stream, kernel, dim3(op.input.features, slices), sum_threads, op,
                  static_cast<const Word*>(op.workspace),
                  static_cast<int>(transposed_words(op.input)), max(ceil_div(all_runs, slices), 4),
                  w.in_pixels() > 1 ? by_pixel : op.d_weights);
  if (w.in_pixels() > 1) {
    run_portable(stream, ops::SumRows{by_pixel, w.in_pixels(), w.weights(), op.d_weights});
  }
}

}  // namespace snn::cuda::events
