// Event-driven dense layers on many rows. A block lists the spikes of a few hundred rows, in which
// the same inputs fire again and again, and then makes 64 outputs at a time for all of them, so
// that most weights come from the first-level cache.
#include "cuda/mma.cuh"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::events {
namespace {

constexpr int threads = 1024;
constexpr int row_lanes = 8;
constexpr int rows_at_once = threads / row_lanes;
constexpr int warp_rows = 32 / row_lanes;
constexpr int max_rows = 384;
constexpr int capacity = 10240;

struct List {
  int row;    // Or -1.
  int first;  // In the entries, a multiple of 4; or -1 if there was no room.
  int count;
};

/// Eight lanes list the spikes of a row.
__device__ List list_spikes(const Tensor& input, int row, std::uint16_t* entries, int* used) {
  const int lane = static_cast<int>(threadIdx.x % row_lanes);
  const unsigned team = 0xffU << (threadIdx.x & 24U);
  const Word* words = input.row<Word>(row);
  const int share = ceil_div(input.words(), +row_lanes);
  const int begin = lane * share;
  const int end = min(begin + share, input.words());
  int own = 0;
#pragma unroll 10
  for (int w = begin; w < end; ++w) own += __popc(words[w]);
  int through = own;
  for (int distance = 1; distance < row_lanes; distance *= 2) {
    const int before = __shfl_up_sync(team, through, distance, row_lanes);
    through += lane >= distance ? before : 0;
  }
  const int count = __shfl_sync(team, through, row_lanes - 1, row_lanes);
  const int first =
      __shfl_sync(team, lane == 0 ? atomicAdd(used, ceil_div(count, 4) * 4) : 0, 0, row_lanes);
  if (first + count > capacity) return {row, -1, count};
  int place = first + through - own;
  for (int w = begin; place < first + through; ++w) {
    for (Word bits = words[w]; bits != 0; bits &= bits - 1) {
      entries[place++] = w * word_bits + __ffs(static_cast<int>(bits)) - 1;
    }
  }
  return {row, first, count};
}

using Run = Packed<DType::bf16>;

/// Row `input` of the weights, or zeros. The compiler takes twice the instructions for it.
__device__ __forceinline__ uint4 load_if(bool wanted, const Run* weights, unsigned input,
                                         unsigned row_bytes) {
  uint4 x{};
  asm volatile(
      "{ .reg .pred p; .reg .u64 a; setp.ne.u32 p, %4, 0; mad.wide.u32 a, %5, %6, %7; "
      "@p ld.global.v4.u32 {%0, %1, %2, %3}, [a]; }"
      : "+r"(x.x), "+r"(x.y), "+r"(x.z), "+r"(x.w)
      : "r"(static_cast<unsigned>(wanted)), "r"(input), "r"(row_bytes), "l"(weights));
  return x;
}

/// The whole warp must call it.
__device__ Eight sum_listed(const Run* weights, unsigned pitch, const std::uint16_t* entries,
                            int count) {
  constexpr int in_flight = 8;
  Eight total{};
  for (int i = 0; __any_sync(all_lanes, static_cast<int>(i < count)) != 0; i += in_flight) {
    const auto* fours = reinterpret_cast<const uint2*>(entries + i);
    const uint2 early = i < count ? fours[0] : uint2{};
    const uint2 late = i + 4 < count ? fours[1] : uint2{};
    const unsigned pairs[4] = {early.x, early.y, late.x, late.y};
    uint4 loaded[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      const unsigned input = k % 2 == 0 ? pairs[k / 2] & 0xffffU : pairs[k / 2] >> 16U;
      loaded[k] = load_if(k < count - i, weights, input, pitch * sizeof(Run));
    }
    __syncwarp();  // Keeps every load ahead of the first sum.
#pragma unroll
    for (const uint4& run : loaded) add_by_mma(total.v, run);
  }
  return total;
}

__device__ __noinline__ Eight sum_unlisted(const Run* weights, unsigned pitch, const Word* words,
                                           int count) {
  Eight total{};
  for (int w = 0; w < count; ++w) {
    for (Word bits = words[w]; bits != 0; bits &= bits - 1) {
      total += weights[(w * word_bits + __ffs(static_cast<int>(bits)) - 1) * pitch].unpack();
    }
  }
  return total;
}

__global__ void __launch_bounds__(threads, 1)
    cached_forward(const ops::SynapseForward op, int rows) {
  __shared__ __align__(8) std::uint16_t entries[capacity];
  __shared__ List lists[max_rows];
  __shared__ int used;
  const int own_row = static_cast<int>(threadIdx.x / row_lanes);
  if (threadIdx.x == 0) used = 0;
  __syncthreads();
  // A warp gets consecutive steps of a sample, which have about as many spikes, and a block gets
  // some of every sample, so that none has only a busy one.
  for (int r = own_row; r < rows; r += rows_at_once) {
    const int i =
        static_cast<int>(r / warp_rows * gridDim.x + blockIdx.x) * warp_rows + r % warp_rows;
    const int row = i % op.input.steps * op.input.batch + i / op.input.steps;
    const List list =
        i < op.input.rows() ? list_spikes(op.input, row, entries, &used) : List{-1, 0, 0};
    if (threadIdx.x % row_lanes == 0) lists[r] = list;
  }
  __syncthreads();

  const int pitch = ceil_div(op.descriptor.out_channels, 8);
  int slice = 0;
  for (int r = own_row;; r += rows_at_once) {
    for (; r >= rows; r -= rows) slice += row_lanes;
    if (slice >= pitch) break;
    const List list = lists[r];
    const int run = slice + static_cast<int>(threadIdx.x % row_lanes);
    const bool wanted = run < pitch && list.row >= 0;
    const Run* weights = static_cast<const Run*>(op.weights.data) + run;
    Eight total = sum_listed(weights, pitch, entries + list.first,
                             wanted && list.first >= 0 ? list.count : 0);
    if (!wanted) continue;
    if (list.first < 0)
      total = sum_unlisted(weights, pitch, op.input.row<Word>(list.row), op.input.words());
    store_eight(op.current.row<void>(list.row), op.current.type, 8 * run, 8, true,
                total * op.input.gain);
  }
}

}  // namespace

bool forward_cached(const Stream& stream, const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  if (!w.dense() || op.weights.type != DType::bf16 || w.out_channels < 128 ||
      w.in_channels > 65536 || w.weights() > (Index{1} << 30)) {
    return false;
  }
  const auto fitting =
      static_cast<Index>(0.7F * capacity / (op.density * static_cast<float>(w.in_channels) + 2));
  const Index waves = ceil_div(
      op.input.rows(), max<Index>(min<Index>(fitting, max_rows), 1) * stream.multiprocessors);
  const auto rows = static_cast<int>(
      ceil_div(op.input.rows(), waves * stream.multiprocessors * warp_rows) * warp_rows);
  if (rows < rows_at_once || static_cast<float>(rows) * op.density < 1)
    return false;  // Too little reuse.
  launch(stream, cached_forward, ceil_div<Index>(op.input.rows(), rows), threads, op, rows);
  return true;
}

}  // namespace snn::cuda::events
