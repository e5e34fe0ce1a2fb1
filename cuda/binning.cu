// ops::BinEvents. A block makes some steps of a sample in shared memory, and writes them once.
#include "core/ops/batch.hpp"
#include "cuda/team.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;
constexpr int slab_bytes = 40 * 1024;
using Recording = ops::BinEvents::Recording;

/// The events of the steps [begin, end), and a few more.
__device__ ops::SampleRange around(const ops::BinEvents& op, const Recording& own, int begin,
                                   int end) {
  Index low = 0;
  Index high = 0;
  Index gap = own.count;
  while (gap > 2 * threads) {
    gap = ceil_div<Index>(gap, threads);
    const auto step_at = [&](Index from) {
      const Index i = min(from + (threadIdx.x + 1) * gap, own.count - 1);
      return op.bins.step(own.events[i].t_us) - op.first_step;
    };
    const Index lower = step_at(low);
    const Index higher = step_at(high);
    low += gap * __syncthreads_count(static_cast<int>(lower < begin));
    high += gap * __syncthreads_count(static_cast<int>(higher < end));
  }
  return {low, min(high + gap, own.count) - low};
}

/// Calls visit(event) for a share of some events, with many loads in flight.
template <class Visit>
__device__ __forceinline__ void for_each_event(const Spike* events, Index count,
                                               const Visit& visit) {
  constexpr int in_flight = 8;
#pragma unroll 1
  for (Index first = threadIdx.x; first < count; first += in_flight * threads) {
    Spike loaded[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) loaded[k] = events[min(first + k * threads, count - 1)];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (first + k * threads < count) visit(loaded[k]);
    }
  }
}

__global__ void __launch_bounds__(threads)
    bin_slabs(const __grid_constant__ ops::BinEvents op, int slab_steps) {
  extern __shared__ Word slab[];
  const Recording own = op.recording(blockIdx.x);
  const int begin = static_cast<int>(blockIdx.x) % op.slices * slab_steps;
  const int steps = min(slab_steps, op.spikes.steps - begin);
  const int words = op.spikes.words();
  for (auto i = static_cast<int>(threadIdx.x); i < steps * words; i += threads) slab[i] = 0;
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
  const Index step_words = Index{op.spikes.batch} * words;
  const float per_word = 1.0F / static_cast<float>(words);  // Exact enough for a slab.
#pragma unroll 4
  for (auto i = static_cast<int>(threadIdx.x); i < steps * words; i += threads) {
    const auto t = static_cast<int>((static_cast<float>(i) + 0.5F) * per_word);
    first[t * step_words + (i - t * words)] = slab[i];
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
  launch_shared(stream, bin_slabs, op.tasks(), threads, slab_steps * spikes.row_bytes(), op,
                slab_steps);
  return true;
}

}  // namespace snn::cuda
