// The losses that filter the output's error over time.
#pragma once

#include "losses/loss.hpp"

namespace snn::ops {

/// SpikeTime and NumSpikes: half the squared error, filtered by the PSP kernel, of each output.
struct FilteredLoss {
  LossSignals io;
  Tensor target;  ///< For SpikeTime; absent for NumSpikes.
  /// Optional, [sample, outputs]; a negative count leaves it to the label.
  const CountGoal* goals;
  CountGoal false_goal;
  float true_count;
  const float* psp;
  const float* psp_sums;  ///< Of the first 0 ... psp_length taps.
  int psp_length;
  float factor;  ///< On the loss: dt, for SLAYER's.

  /// Two series of the sample's length, with room for zeros before the first and after the second.
  [[nodiscard]] SNN_INLINE static Index task_scratch(int steps, int taps) {
    return 2 * (Index{steps} + taps);
  }
  [[nodiscard]] SNN_INLINE Index series_count() const {
    return Index{io.output.batch} * io.output.features;
  }
  /// Enough to fill a GPU. With more outputs, a task takes several in the same scratch memory.
  [[nodiscard]] SNN_INLINE Index tasks() const { return min<Index>(series_count(), 2048); }
  [[nodiscard]] Index scratch_floats() const {
    return tasks() * task_scratch(io.output.steps, psp_length);
  }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps; }

  [[nodiscard]] SNN_INLINE CountGoal goal_of(int sample, int n) const {
    if (target.data != nullptr) return {0, 0, 0};
    if (goals != nullptr) {
      const CountGoal own = goals[Index{sample} * io.output.features + n];
      if (own.count >= 0) return own;
    }
    return {false_goal.start, false_goal.stop,
            n == io.labelled(sample) ? true_count : false_goal.count};
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    float* x = io.scratch + task * task_scratch(io.output.steps, psp_length) + psp_length;
    for (Index series = task; series < series_count(); series += tasks()) {
      score(team, series, x);
      team.sync();
    }
  }

  template <class Team>
  SNN_INLINE void score(Team& team, Index series, float* x) const {
    const int steps = io.output.steps;
    const int b = static_cast<int>(series / io.output.features);
    const int n = static_cast<int>(series % io.output.features);
    const int sample = io.batch.sample(b);
    const bool training = io.d_output.data != nullptr;
    if (sample < 0) {
      if (training) team.each(steps, [&](int t) { io.d_output.set(io.row(t, b), n, 0); });
      return;
    }
    const CountGoal goal = goal_of(sample, n);
    const auto inside = [&](int t) { return t >= goal.start && t < goal.stop; };

    team.each(steps, [&](int t) { x[t] = io.output.value(io.row(t, b), n); });
    const float count = team.sum(steps, [&](int t) { return x[t]; });
    float counted = count;
    bool stray = false;  // Whether there is anything to filter.
    if (goal.stop - goal.start < steps) {
      counted = team.sum(steps, [&](int t) { return inside(t) ? x[t] : 0.0F; });
      team.each(steps, [&](int t) {
        const float wanted = target.data != nullptr ? target.value(io.row(t, b), n) : 0.0F;
        x[t] = inside(t) ? 0.0F : x[t] - wanted;
      });
      stray = team.sum(steps, [&](int t) { return fabsf(x[t]); }) > 0;
    }
    const auto region = static_cast<float>(max(goal.stop - goal.start, 0));
    const float miss = (counted - goal.count) / max(region, 1.0F);
    const float squares = stray ? filter(team, x, goal, miss) : region * miss * miss;
    team.once([&] { report(series, squares, count); });
    if (!training) return;
    team.each(steps, [&](int t) {
      io.d_output.set(io.row(t, b), n, factor * (stray ? x[t] : miss * reach(goal, t)));
    });
  }

  SNN_INLINE void report(Index series, float squares, float count) const {
    io.losses[series] = factor * squares / 2;
    io.counts[series] = count;
  }

  /// How much of the PSP of a spike at step t falls in a goal's region.
  [[nodiscard]] SNN_INLINE float reach(const CountGoal& goal, int t) const {
    const auto before = [&](int step) { return psp_sums[min(max(step - t, 0), psp_length)]; };
    return before(goal.stop) - before(goal.start);
  }

  /// Returns the squared error and, in training, leaves its filtered adjoint in x.
  template <class Team>
  SNN_INLINE float filter(Team& team, float* x, const CountGoal& goal, float miss) const {
    const int steps = io.output.steps;
    float* error = x + steps;
    team.each(psp_length, [&](int j) { x[-1 - j] = error[steps + j] = 0; });
    team.sync();
    team.correlate(psp, psp_length, -1, x, steps, error);
    team.each(steps, [&](int t) { error[t] += t >= goal.start && t < goal.stop ? miss : 0; });
    team.sync();
    if (io.d_output.data != nullptr) team.correlate(psp, psp_length, 1, error, steps, x);
    return team.sum(steps, [&](int t) { return error[t] * error[t]; });
  }
};

/// `factor` multiplies the loss.
inline FilteredLoss filtered_loss(const LossContext& c, float factor) {
  return {c.io,
          c.targets.trains,
          c.targets.counts,
          {c.start(), c.stop(), static_cast<float>(c.spec.false_count)},
          static_cast<float>(c.spec.true_count),
          c.filter,
          c.filter != nullptr ? c.filter + c.taps : nullptr,
          c.taps,
          factor};
}

}  // namespace snn::ops
