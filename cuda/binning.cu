// ops::BinEvents. A block makes some steps of a sample in shared memory, and writes them once.
#include "core/ops/batch.hpp"
#include "cuda/team.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;
constexpr int slab_bytes = 36 * 1024;
using Recording = ops::BinEvents::Recording;

/// The events of the steps [begin, end), and a few more.
__device__ ops::SampleRange around(const ops::BinEvents& op, const Recording& own, int begin,
                                   int end) {
  Index low = 0;
  Index high = 0;
  Index gap = own.count;
  while (gap > 2 * threads) {
    gap = ceil_div<Index>(gap, threads);
    const auto time_at = [&](Index from) {
      return own.events[min(from + (threadIdx.x + 1) * gap, own.count - 1)].t_us;
    };
    const auto early = time_at(low);
    const auto late = time_at(high);
    __syncwarp();  // Keeps both loads ahead of the first division.
    const Index lower = op.bins.step(early) - op.first_step;
    const Index higher = op.bins.step(late) - op.first_step;
    low += gap * __syncthreads_count(static_cast<int>(lower < begin));
    high += gap * __syncthreads_count(static_cast<int>(higher < end));
  }
  return {low, min(high + gap, own.count) - low};
}

/// Calls visit(event) for a share of some events, with many loads in flight.
template <class Visit>
__device__ __forceinline__ void for_each_event(const Spike* events, Index count,
                                               const Visit& visit) {
  constexpr int in_flight = 6;
#pragma unroll 1
  for (; count > 0; count -= in_flight * threads, events += in_flight * threads) {
    const int left =
        static_cast<int>(min<Index>(count, in_flight * threads)) - static_cast<int>(threadIdx.x);
    Spike loaded[in_flight]{};
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (k * threads < left) loaded[k] = events[threadIdx.x + k * threads];
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (k * threads < left) visit(loaded[k]);
    }
  }
}

__global__ void __launch_bounds__(threads, 5)
    bin_slabs(const __grid_constant__ ops::BinEvents op, int slab_steps) {
  extern __shared__ uint4 memory[];
  auto* slab = reinterpret_cast<Word*>(memory);
  const Recording own = op.recording(blockIdx.x);
  const int begin = static_cast<int>(blockIdx.x) % op.slices * slab_steps;
  const int steps = min(slab_steps, op.spikes.steps - begin);
  const int words = op.spikes.words();
#pragma unroll 2
  for (auto i = static_cast<int>(threadIdx.x); 4 * i < steps * words; i += threads) memory[i] = {};
  const ops::SampleRange range = around(op, own, begin, begin + steps);
  __syncthreads();
  for_each_event(own.events + range.first, range.count, [&](const Spike& event) {
    const Index t = op.bins.step(event.t_us) - op.first_step - begin;
    if (t >= 0 && t < steps)
      atomicOr(slab + static_cast<int>(t) * words + event.index / word_bits,
               1U << event.index % word_bits);
  });
  __syncthreads();
  Word* first = op.spikes.row<Word>(Index{begin} * op.spikes.batch + own.batch_slot);
  // A thread keeps to one word of its rows.
  const int rows_at_once = max(threads / words, 1);
  const Index stride = Index{rows_at_once} * op.spikes.batch * words;
  for (auto i = static_cast<int>(threadIdx.x); i < rows_at_once * words; i += threads) {
    Word* to = first + Index{i / words} * op.spikes.batch * words + i % words;
    const int count = ceil_div(steps * words - i, rows_at_once * words);
#pragma unroll 8
    for (int k = 0; k < count; ++k, to += stride) *to = slab[i + k * rows_at_once * words];
  }
}

/// For a tensor that is clear. A block has a share of a sample's events.
__global__ void __launch_bounds__(threads) bin_shares(const __grid_constant__ ops::BinEvents op) {
  const Recording own = op.recording(blockIdx.x);
  const ops::SampleRange range = around(op, own, 0, op.spikes.steps);
  const auto share = ceil_div<Index>(max<Index>(range.count, 0), op.slices);
  const Index first = blockIdx.x % op.slices * share;
  for_each_event(
      own.events + range.first + first, min(share, range.count - first),
      [&](const Spike& event) { op.add<Team>(event, own.batch_slot, 0, op.spikes.steps); });
}

}  // namespace

bool run_binning(const Stream& stream, const ops::Portable& erased) {
  const auto* given = erased.as<ops::BinEvents>();
  if (given == nullptr) return false;
  ops::BinEvents op = *given;
  const Tensor& spikes = op.spikes;
  const int filling = ceil_div(2 * stream.multiprocessors, spikes.batch);
  const auto fitting = static_cast<int>(slab_bytes / spikes.row_bytes());
  if (spikes.type != DType::bits || fitting == 0) {
    check(cudaMemsetAsync(spikes.data, 0, spikes.bytes(), stream.handle), "clear memory");
    op.slices = 4 * filling;
    launch_overlapping(stream, bin_shares, op.tasks(), threads, op);
    return true;
  }
  const int slabs = max(ceil_div(spikes.steps, fitting), min(filling, op.slices));
  const int slab_steps = ceil_div(spikes.steps, slabs);
  op.slices = ceil_div(spikes.steps, slab_steps);
  prefer_shared(bin_slabs);
  launch_shared(stream, bin_slabs, op.tasks(), threads,
                ceil_div<Index>(slab_steps * spikes.row_bytes(), 16) * 16, op, slab_steps);
  return true;
}

}  // namespace snn::cuda
