// Event-driven dense layers on many rows. One kernel lists the spikes. In the other, a block makes
// the same 64 outputs for many rows, so that their weights stay in the first-level cache.
#include <cuda_pipeline.h>

#include "cuda/mma.cuh"
#include "cuda/synapses.cuh"
#include "cuda/vectors.cuh"

namespace snn::cuda::events {
namespace {

constexpr int row_lanes = 8;
constexpr int warp_rows = 32 / row_lanes;
constexpr int in_flight = 8;
constexpr int half_batch = in_flight / 2;
constexpr int max_inputs = 0xffff;
constexpr int min_rows = 8192;

/// The next inputs of each of a warp's rows. Gaps name the row of zeros that follows the weights.
struct Batch {
  uint4 of_row[warp_rows];
};

/// A warp's rows are a band: consecutive steps of a sample, which have about as many spikes.
struct Lists {
  int bands;
  int capacity;    // In batches: enough for a row in which one input in 16 fires.
  Batch* batches;  // [band, capacity]
  int* counts;     // Of each band's half batches, or -1 if there was no room.
  Divisor by_steps;

  explicit Lists(const ops::SynapseForward& op)
      : bands(static_cast<int>(ceil_div<Index>(op.input.rows(), warp_rows))),
        capacity(max(op.input.words() / 4, 4)),
        batches(static_cast<Batch*>(op.workspace)),
        counts(reinterpret_cast<int*>(batches + Index{bands} * capacity)),
        by_steps(op.input.steps) {}

  [[nodiscard]] std::size_t bytes() const {
    return bands * (capacity * sizeof(Batch) + sizeof(int));
  }

  /// This lane's, or -1.
  [[nodiscard]] __device__ __forceinline__ int row(const Tensor& input, int band) const {
    const auto [sample, step] = by_steps.split(band * warp_rows + team());
    return sample < input.batch ? step * input.batch + sample : -1;
  }
  __device__ static int team() { return static_cast<int>(threadIdx.x % 32 / row_lanes); }
};

constexpr int list_threads = 256;

__global__ void __launch_bounds__(list_threads) list_spikes(const Tensor input, const Lists lists) {
  const auto band = static_cast<int>(blockIdx.x * (list_threads / 32) + threadIdx.x / 32);
  if (band >= lists.bands) return;
  const auto lane = static_cast<int>(threadIdx.x % row_lanes);
  const int row = lists.row(input, band);
  const Word* words = input.row<Word>(row);
  const int end = row >= 0 ? input.words() : 0;
  int own = 0;
  Word holders = 0;  // Bit k stands for the lane's words k, k + 32 and so on.
  constexpr int at_once = 10;
#pragma unroll 1
  for (int first = 0; first * row_lanes < input.words(); first += at_once) {
    const Word* next = words + lane + first * row_lanes;
    Word loaded[at_once];
#pragma unroll
    for (int k = 0; k < at_once; ++k)
      loaded[k] = k * row_lanes < end - lane - first * row_lanes ? next[k * row_lanes] : 0;
    Word some = 0;
#pragma unroll
    for (int k = 0; k < at_once; ++k) {
      own += __popc(loaded[k]);
      some += min(loaded[k], 1U) << k;
    }
    holders |= rotate_left(some, first);
  }
  int through = own;
  for (int distance = 1; distance < row_lanes; distance *= 2) {
    const int before = __shfl_up_sync(all_lanes, through, distance, row_lanes);
    through += lane >= distance ? before : 0;
  }
  const int count = __shfl_sync(all_lanes, through, row_lanes - 1, row_lanes);
  int halves = ceil_div(count, +half_batch);
  for (int half = row_lanes; half < 32; half *= 2)
    halves = max(halves, __shfl_xor_sync(all_lanes, halves, half));
  if (threadIdx.x % 32 == 0) lists.counts[band] = halves <= 2 * lists.capacity ? halves : -1;
  if (halves > 2 * lists.capacity) return;

  auto* entries = reinterpret_cast<std::uint16_t*>(
      lists.batches[Index{band} * lists.capacity].of_row + Lists::team());
  const auto put = [&](unsigned place, unsigned input_index) {
    entries[place / in_flight * (sizeof(Batch) / 2) + place % in_flight] = input_index;
  };
  int place = through - own;
  for (; holders != 0; holders &= holders - 1) {
    for (int w = lane + (__ffs(static_cast<int>(holders)) - 1) * row_lanes; w < end;
         w += 32 * row_lanes) {
      for (Word bits = words[w]; bits != 0; bits &= bits - 1)
        put(place++, w * word_bits + __ffs(static_cast<int>(bits)) - 1);
    }
  }
  for (place = count + lane; place < halves * half_batch; place += row_lanes)
    put(place, input.features);
}

using Run = Packed<DType::bf16>;

/// Adds the weights of the first `Count` of some inputs. The whole warp must call it.
template <int Count>
__device__ __forceinline__ void add_rows(Eight& total, const Run* weights, unsigned row_bytes,
                                         const uint4& inputs, unsigned identity) {
  const unsigned pairs[4] = {inputs.x, inputs.y, inputs.z, inputs.w};
  uint4 loaded[Count];
#pragma unroll
  for (int k = 0; k < Count; ++k) {
    const unsigned input = k % 2 == 0 ? pairs[k / 2] & 0xffffU : pairs[k / 2] >> 16U;
    loaded[k] = __ldg(&bytes_on(weights, input, row_bytes)->pairs);
  }
  __syncwarp();  // Keeps every load ahead of the first sum.
#pragma unroll
  for (const uint4& run : loaded) add_by_mma(total.v, run, identity);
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

constexpr int threads = 768;

/// The blocks of a slice of the outputs take the bands in turn. A warp fetches the start of its
/// next band's list, and the counts of 32 bands at a time. A plain load of either would hold up
/// those of the weights.
template <DType Type>
__global__ void __launch_bounds__(threads, 1)
    cached_forward(const __grid_constant__ ops::SynapseForward op,
                   const __grid_constant__ Lists lists) {
  constexpr int held = 32 / warp_rows;
  __shared__ Batch batches[threads / 32][2][held];
  const int warp = uniform_warp();
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const unsigned pitch = ceil_div(op.descriptor.out_channels, 8);
  const unsigned run = blockIdx.x * row_lanes + threadIdx.x % row_lanes;
  const Run* weights = static_cast<const Run*>(op.weights.data) + min(run, pitch - 1);
  const uint4* pieces = lists.batches->of_row + lane;
  char* results = static_cast<char*>(op.current.data) + run * bits_of(Type);
  unsigned row_bytes = pitch * sizeof(Run);
  unsigned result_bytes = op.current.pitch() * (bits_of(Type) / 8);
  unsigned identity = mma_identity();
  // Or they are worked out again for each band.
  asm(""
      : "+l"(weights), "+l"(pieces), "+l"(results), "+r"(row_bytes), "+r"(result_bytes),
        "+r"(identity));
  const auto stride = static_cast<int>(gridDim.y * (threads / 32));
  const auto fetch = [&](unsigned band, int first, int count, uint4* to) {
    if (2 * (first + lane / warp_rows) < count)
      copy_or_clear(to + lane, bytes_on(pieces, band * lists.capacity + first, sizeof(Batch)),
                    true);
    __pipeline_commit();
  };
  Word counts = 0;
  const auto count_of = [&](int band, int turn) {
    if (turn % 32 == 0) {
      const Index own = band + Index{lane} * stride;
      counts = own < lists.bands ? __ldcg(lists.counts + own) : 0;
    }
    return static_cast<int>(__shfl_sync(all_lanes, counts, turn));
  };
  const auto buffer = [&](int turn) { return batches[warp][turn % 2U][0].of_row; };

  auto band = static_cast<int>(blockIdx.y) * (threads / 32) + warp;
  int count = count_of(band, 0);
  fetch(band, 0, count, buffer(0));
#pragma unroll 1
  for (int turn = 0; band < lists.bands; band += stride, ++turn) {
    const int next_count = count_of(band + stride, turn + 1);
    fetch(band + stride, 0, next_count, buffer(turn + 1));
    __pipeline_wait_prior(1);
    Eight total{};
#pragma unroll 1
    for (int first = 0;;) {
      __syncwarp();
      const uint4* inputs = buffer(turn) + Lists::team();
      int left = min(count - 2 * first, 2 * held);
#pragma unroll 1
      for (; left > 1; left -= 2, inputs += warp_rows)
        add_rows<in_flight>(total, weights, row_bytes, *inputs, identity);
      if (left > 0) add_rows<half_batch>(total, weights, row_bytes, *inputs, identity);
      first += held;
      if (count <= 2 * first) break;
      fetch(band, first, count, buffer(turn));
      __pipeline_wait_prior(0);
    }
    const int row = lists.row(op.input, band);
    if (row >= 0 && run < pitch) {
      if (count < 0)
        total = sum_unlisted(weights, pitch, op.input.row<Word>(row), op.input.words());
      store_eight(bytes_on(results, row, result_bytes), Type, 0, 8, true, total * op.input.gain);
    }
    count = next_count;
  }
}

auto kernel_for(DType type) {
  if (type == DType::f32) return cached_forward<DType::f32>;
  if (type == DType::bf16) return cached_forward<DType::bf16>;
  return type == DType::f16 ? cached_forward<DType::f16> : cached_forward<DType::i16>;
}

bool fits(const ops::SynapseForward& op) {
  const ConvDescriptor& w = op.descriptor;
  return w.dense() && op.input.type == DType::bits && op.weights.type == DType::bf16 &&
         w.out_channels >= 128 && w.in_channels <= max_inputs && w.weights() <= (Index{1} << 30) &&
         op.input.rows() >= min_rows;
}

}  // namespace

std::size_t workspace_bytes(const ops::SynapseForward& op) {
  return fits(op) ? Lists(op).bytes() : 0;
}

bool forward_cached(const Stream& stream, const ops::SynapseForward& op) {
  if (!fits(op)) return false;
  const int slices = ceil_div(op.descriptor.out_channels, 8 * row_lanes);
  const int waves = 4 * slices <= stream.multiprocessors ? 1 : 4;
  const int parts = max(waves * stream.multiprocessors / slices, 1);
  const Index block_rows = op.input.rows() / parts;
  if (static_cast<float>(block_rows) * op.density < 1) return false;  // Too little reuse.
  const Lists lists(op);
  launch(stream, list_spikes, ceil_div(lists.bands, list_threads / 32), list_threads, op.input,
         lists);
  const auto kernel = kernel_for(op.current.type);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                             cudaSharedmemCarveoutMaxL1),
        "reserve the cache");
  launch(stream, kernel, dim3(slices, parts), threads, op, lists);
  return true;
}

}  // namespace snn::cuda::events
