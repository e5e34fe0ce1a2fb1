#include "cuda/team.cuh"
#include "losses/ops.hpp"

namespace snn::cuda {
namespace {

constexpr int threads = 256;
constexpr int in_flight = 4;

/// Of a lane's output, in its warp's share of the steps.
__device__ __forceinline__ int count_spikes(const ops::LossSignals& io, int b, int word, int own) {
  int count = 0;
#pragma unroll 1
  for (int first = own; first - own < io.output.steps; first += in_flight * threads) {
    Word loaded[in_flight];
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      const int t = first + k * threads;
      loaded[k] = t < io.output.steps ? io.output.row<Word>(io.row(t, b))[word] : 0;
    }
#pragma unroll
    for (const Word spikes : loaded) count += __popc(transpose_bits(spikes));
  }
  return count;
}

/// NumSpikes over the whole sample, where only the counts matter. A block takes one word of
/// outputs. Its first warp looks up their goals, while the others count.
__global__ void __launch_bounds__(32 + threads)
    count_loss(const __grid_constant__ ops::FilteredLoss op) {
  __shared__ int counts[threads];
  __shared__ Packed<DType::f32> misses[4];
  const ops::LossSignals& io = op.io;
  const int own = static_cast<int>(threadIdx.x) - 32;
  const int steps = io.output.steps;
  const int b = static_cast<int>(blockIdx.x) / io.output.words();
  const int word = static_cast<int>(blockIdx.x) % io.output.words();
  const int n = word * word_bits + own + 32;
  bool real = false;
  ops::CountGoal goal = op.false_goal;
  if (own < 0) {
    const int sample = io.batch.sample(b);
    real = sample >= 0 && n < io.output.features;
    if (real) goal = op.goal_of(sample, n);
  } else {
    if (32 * own <= op.psp_length + 31) prefetch(op.psp_sums + min(32 * own, op.psp_length));
    counts[own] = count_spikes(io, b, word, own);
  }
  __syncthreads();
  if (own < 0) {
    int count = 0;
    for (auto i = static_cast<int>(threadIdx.x); i < threads; i += 32) count += counts[i];
    const float total = io.output.gain * static_cast<float>(count);
    const float miss = real ? (total - goal.count) / static_cast<float>(steps) : 0;
    reinterpret_cast<float*>(misses)[threadIdx.x] = miss;
    if (real)
      op.report(Index{b} * io.output.features + n, static_cast<float>(steps) * miss * miss, total);
  }
  if (io.d_output.data == nullptr) return;
  __syncthreads();
  if (own < 0) return;
  const Eight miss = misses[own % 4].unpack();
#pragma unroll 4
  for (int t = own / 4; t < steps; t += threads / 4) {
    store_eight(io.d_output.row<void>(io.row(t, b)), io.d_output.type,
                word * word_bits + own % 4 * 8, 8, true,
                miss * (op.factor * op.reach(op.false_goal, t)));
  }
}

bool only_counts(const ops::FilteredLoss& op) {
  return op.io.output.type == DType::bits && op.target.data == nullptr && op.goals == nullptr &&
         op.false_goal.stop - op.false_goal.start == op.io.output.steps;
}

}  // namespace

bool run_loss(const Stream& stream, const ops::Portable& op) {
  const auto* loss = op.as<ops::FilteredLoss>();
  if (loss == nullptr || !only_counts(*loss)) return run_listed(stream, op, LossOps{});
  launch_overlapping(stream, count_loss, loss->io.output.batch * loss->io.output.words(),
                     32 + threads, *loss);
  return true;
}

}  // namespace snn::cuda
