// The losses and their gradients. docs/equations.md has the equations.
#pragma once

#include <cmath>

#include "core/ops/batch.hpp"
#include "core/prediction.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// How often an output should fire in the steps [start, stop).
struct CountGoal {
  int start;
  int stop;
  float count;
};

/// What every loss reads and writes.
struct LossSignals {
  Batch batch;
  const int* labels;  ///< For each sample of the data set, as users count outputs; -1 for none.
  Shape shape;
  Tensor output;
  Tensor d_output;  ///< Optional.
  float* losses;    ///< [batch, outputs]; a sample's loss is the sum of its row.
  float* counts;    ///< [batch, outputs]: scores of the whole sample, such as its spikes.
  float* scratch;

  [[nodiscard]] SNN_INLINE Index row(int t, int b) const { return Index{t} * output.batch + b; }

  /// The stored index of a sample's labelled output, or -1.
  [[nodiscard]] SNN_INLINE int labelled(int sample) const {
    return labels[sample] < 0 ? -1 : stored_index(shape, labels[sample]);
  }
};

/// SpikeTime and NumSpikes: half the squared error, filtered by the PSP kernel, of each output.
struct FilteredLoss {
  LossSignals io;
  Tensor target;  ///< For SpikeTime; absent for NumSpikes.
  const CountGoal*
      goals;  ///< Optional, [sample, outputs]; a negative count leaves it to the label.
  CountGoal false_goal;
  float true_count;
  const float* psp;
  const float* psp_sums;  ///< Of the first 0 ... psp_length taps.
  int psp_length;
  float factor;  ///< On the loss: dt, for SLAYER's.

  /// Two series of the sample's length, with zeros before the first and after the second.
  [[nodiscard]] SNN_INLINE static Index task_scratch(int steps, int taps) {
    return 2 * (Index{steps} + taps);
  }
  [[nodiscard]] SNN_INLINE Index tasks() const {
    return Index{io.output.batch} * io.output.features;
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
    const int steps = io.output.steps;
    const int b = static_cast<int>(task / io.output.features);
    const int n = static_cast<int>(task % io.output.features);
    const int sample = io.batch.sample(b);
    const bool training = io.d_output.data != nullptr;
    if (sample < 0) {
      if (training) team.each(steps, [&](int t) { io.d_output.set(io.row(t, b), n, 0); });
      return;
    }
    float* x = io.scratch + task * task_scratch(steps, psp_length) + psp_length;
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
    team.once([&] { report(task, squares, count); });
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
    team.sync();
    team.correlate(psp, psp_length, -1, x, steps, error);
    team.each(steps, [&](int t) { error[t] += t >= goal.start && t < goal.stop ? miss : 0; });
    team.sync();
    if (io.d_output.data != nullptr) team.correlate(psp, psp_length, 1, error, steps, x);
    return team.sum(steps, [&](int t) { return error[t] * error[t]; });
  }
};

/// ProbSpikes: the mean over the region of -log p[t], where p[t] is the label's share of the spikes
/// in the window that ends at t. One imagined spike, shared by the outputs, keeps p above zero.
struct WindowLoss {
  LossSignals io;
  int start, stop, window;

  [[nodiscard]] SNN_INLINE static Index task_scratch(int steps) { return 3 * Index{steps}; }
  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int steps = io.output.steps;
    const int outputs = io.output.features;
    const int b = static_cast<int>(task);
    const int sample = io.batch.sample(b);
    const int label = sample < 0 ? 0 : io.labelled(sample);
    const float weight = sample < 0 ? 0.0F : 1.0F / static_cast<float>(stop - start);
    const auto spike = [&](int t, int n) { return io.output.value(io.row(t, b), n); };
    float* total = io.scratch + task * task_scratch(steps);
    float* all = total + steps;
    float* right = all + steps;

    team.accumulate(steps, outputs, spike, [&](int t, float sum) { total[t] = sum; });
    team.sync();
    team.each(steps, [&](int t) {
      all[t] = 1;
      right[t] = 1.0F / static_cast<float>(outputs);
      for (int u = max(t - window + 1, 0); u <= t; ++u) {
        all[t] += total[u];
        right[t] += spike(u, label);
      }
    });
    team.sync();
    const float loss =
        team.sum(stop - start, [&](int i) { return logf(all[start + i] / right[start + i]); });
    team.accumulate(
        outputs, steps, [&](int n, int t) { return spike(t, n); },
        [&](int n, float count) {
          io.counts[task * outputs + n] = count;
          io.losses[task * outputs + n] = n == 0 ? weight * loss : 0;
        });
    if (io.d_output.data == nullptr) return;
    team.each(steps, [&](int u) {
      float d_all = 0;
      float d_right = 0;
      for (int t = max(u, start); t < min(u + window, stop); ++t) {
        d_all += weight / all[t];
        d_right += weight / right[t];
      }
      for (int n = 0; n < outputs; ++n) {
        io.d_output.set(io.row(u, b), n, n == label ? d_all - d_right : d_all);
      }
    });
  }
};

struct Outcome {
  float loss;
  int prediction;  ///< -1 if all outputs tie.
};

/// Files each sample's loss and prediction under its position in the epoch.
struct ScoreSamples {
  LossSignals io;
  Outcome* outcomes;

  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index b) const {
    const int sample = io.batch.sample(static_cast<int>(b));
    if (sample < 0) return;
    const int outputs = io.output.features;
    const float loss = team.sum(outputs, [&](int n) { return io.losses[b * outputs + n]; });
    const auto count = [&](int n) { return io.counts[b * outputs + stored_index(io.shape, n)]; };
    const float highest = team.maximum(outputs, count);
    const float lowest = -team.maximum(outputs, [&](int n) { return -count(n); });
    const float first = -team.maximum(
        outputs, [&](int n) { return -static_cast<float>(count(n) == highest ? n : outputs); });
    const int prediction = names_a_class(lowest, highest, outputs) ? static_cast<int>(first) : -1;
    team.once([&] { outcomes[io.batch.clock->cursor + b] = {loss, prediction}; });
  }
};

}  // namespace snn::ops
