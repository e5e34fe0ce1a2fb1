// ops::BinEvents. A block makes some steps of a sample in shared memory, and writes them once.
#include <cmath>

#include "core/ops/batch.hpp"
#include "cuda/team.cuh"

namespace snn::cuda {
namespace {

constexpr int threads = 256;
constexpr int slab_bytes = 44 * 1024;
using Recording = ops::BinEvents::Recording;

/// Bins whose width is a whole number of microseconds. They give the same steps as ops::Bins, by a
/// multiplication in place of a division in fp64.
class IntegerBins {
 public:
  static bool suit(const ops::Bins& bins) {
    return bins.dt_us >= 2 && bins.dt_us <= 0x1p20 && bins.dt_us == std::floor(bins.dt_us);
  }
  explicit IntegerBins(const ops::Bins& bins)
      : dt_us_(static_cast<unsigned>(bins.dt_us)),
        limit_(bins.rule == Binning::round ? dt_us_ : ~0U),
        inverse_(~std::uint64_t{0} / dt_us_ + 1) {}

  [[nodiscard]] __device__ __forceinline__ Index step(std::uint32_t t_us) const {
    const auto below = static_cast<unsigned>(__umul64hi(inverse_, t_us));
    return below + (2 * (t_us - below * dt_us_) + below % 2 > limit_ ? 1 : 0);  // Ties go to even.
  }

 private:
  unsigned dt_us_, limit_;
  std::uint64_t inverse_;
};

/// The events of the steps [begin, end), and a few more.
template <class Bins>
__device__ ops::SampleRange around(const ops::BinEvents& op, const Bins& bins, const Recording& own,
                                   int begin, int end) {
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
    const Index lower = bins.step(early) - op.first_step;
    const Index higher = bins.step(late) - op.first_step;
    low += gap * __syncthreads_count(static_cast<int>(lower < begin));
    high += gap * __syncthreads_count(static_cast<int>(higher < end));
  }
  return {low, min(high + gap, own.count) - low};
}

/// Calls visit(event) for a share of some events, with many loads in flight.
template <class Visit>
__device__ __forceinline__ void for_each_event(const Spike* events, Index count,
                                               const Visit& visit) {
  constexpr int in_flight = 12;
#pragma unroll 1
  for (; count > 0; count -= in_flight * threads, events += in_flight * threads) {
    const int left =
        static_cast<int>(min<Index>(count, in_flight * threads)) - static_cast<int>(threadIdx.x);
    Spike loaded[in_flight]{};
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (k * threads < left) {
        const uint2 both =
            __ldg(reinterpret_cast<const uint2*>(events) + threadIdx.x + k * threads);
        loaded[k] = {both.x, both.y};
      }
    }
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (k * threads < left) visit(loaded[k]);
    }
  }
}

template <class Bins>
__global__ void __launch_bounds__(threads, 5)
    bin_slabs(const __grid_constant__ ops::BinEvents op, const Bins bins, int slab_steps) {
  extern __shared__ uint4 memory[];
  auto* slab = reinterpret_cast<Word*>(memory);
  const Recording own = op.recording(blockIdx.x);
  // A short recording comes from memory while it is searched.
  constexpr int line_events = 128 / sizeof(Spike);
  for (auto i = static_cast<int>(threadIdx.x) * line_events;
       i < own.count && own.count <= 2 * threads * line_events; i += threads * line_events)
    prefetch(own.events + i);
  const int begin = static_cast<int>(blockIdx.x) % op.slices * slab_steps;
  const int steps = min(slab_steps, op.spikes.steps - begin);
  const int words = op.spikes.words();
#pragma unroll 2
  for (auto i = static_cast<int>(threadIdx.x); 4 * i < steps * words; i += threads) memory[i] = {};
  const ops::SampleRange range = around(op, bins, own, begin, begin + steps);
  __syncthreads();
  for_each_event(own.events + range.first, range.count, [&](const Spike& event) {
    const Index t = bins.step(event.t_us) - op.first_step - begin;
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
  const ops::SampleRange range = around(op, op.bins, own, 0, op.spikes.steps);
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
  const int filling = max(2 * stream.multiprocessors / spikes.batch, 1);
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
  const auto launch_with = [&]<class Bins>(const Bins& bins) {
    prefer_shared(bin_slabs<Bins>);
    launch_shared(stream, bin_slabs<Bins>, op.tasks(), threads,
                  ceil_div<Index>(slab_steps * spikes.row_bytes(), 16) * 16, op, bins, slab_steps);
  };
  IntegerBins::suit(op.bins) ? launch_with(IntegerBins(op.bins)) : launch_with(op.bins);
  return true;
}

}  // namespace snn::cuda
