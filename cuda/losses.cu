#include "cuda/team.cuh"
#include "losses/ops.hpp"

namespace snn::cuda {
namespace {

constexpr int threads = 256;

/// NumSpikes over the whole sample, where only the counts matter. A block takes one word of
/// outputs.
__global__ void __launch_bounds__(threads)
    count_loss(const __grid_constant__ ops::FilteredLoss op) {
  __shared__ int counts[threads];
  __shared__ Packed<DType::f32> misses[4];
  const ops::LossSignals& io = op.io;
  const int own = static_cast<int>(threadIdx.x);
  const int steps = io.output.steps;
  const int b = static_cast<int>(blockIdx.x) / io.output.words();
  const int word = static_cast<int>(blockIdx.x) % io.output.words();
  const int n = word * word_bits + own % 32;
  const int sample = io.batch.sample(b);
  const bool real = sample >= 0 && n < io.output.features;
  const ops::CountGoal goal = real ? op.goal_of(sample, n) : op.false_goal;

  int count = 0;
#pragma unroll 4
  for (int first = 0; first < steps; first += threads) {
    const int t = first + own;
    count += __popc(transpose_bits(t < steps ? io.output.row<Word>(io.row(t, b))[word] : 0));
  }
  counts[own] = count;
  __syncthreads();
  if (own < 32) {
    for (int i = 32; i < threads; i += 32) count += counts[own + i];
    const float total = io.output.gain * static_cast<float>(count);
    const float miss = real ? (total - goal.count) / static_cast<float>(steps) : 0;
    reinterpret_cast<float*>(misses)[own] = miss;
    if (real)
      op.report(Index{b} * io.output.features + n, static_cast<float>(steps) * miss * miss, total);
  }
  if (io.d_output.data == nullptr) return;
  __syncthreads();
  const Eight miss = misses[own % 4].unpack();
  for (int t = own / 4; t < steps; t += threads / 4) {
    store_eight(io.d_output.row<void>(io.row(t, b)), io.d_output.type,
                word * word_bits + own % 4 * 8, 8, true, miss * (op.factor * op.reach(goal, t)));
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
  launch_overlapping(stream, count_loss, loss->io.output.batch * loss->io.output.words(), threads,
                     *loss);
  return true;
}

}  // namespace snn::cuda
