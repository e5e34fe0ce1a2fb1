// What the kernel of every loss reads and writes.
#pragma once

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

struct Outcome {
  float loss;
  int prediction;       ///< -1 if all outputs tie.
  int right_steps = 0;  ///< With a label for each step.
};

/// What a loss compares the output with, on the device. Whatever the loss does not use is absent.
struct Targets {
  const int* labels = nullptr;        ///< See LossSignals.
  const CountGoal* counts = nullptr;  ///< [sample, outputs].
  const float* values = nullptr;      ///< [sample, outputs], or [sample, steps, outputs] by step.
  bool values_by_step = false;
  Tensor trains{};                       ///< The target spikes of the present batch.
  Outcome* outcomes = nullptr;           ///< Where each sample's result is filed; see ScoreSamples.
  const float* class_weights = nullptr;  ///< [outputs], in stored order.
  const MixedLabel* mixed = nullptr;     ///< For each batch slot. Only cross-entropies read it.
  /// [sample, steps]: the stored index of the labelled output, or -1 where the step is not scored.
  const int* step_labels = nullptr;
};

/// Files each sample's loss and prediction under its position in the epoch.
struct ScoreSamples {
  LossSignals io;
  Outcome* outcomes;
  const int* step_labels;  ///< Optional.

  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] SNN_INLINE int width() const {
    return step_labels != nullptr ? io.output.steps : io.output.features;
  }

  /// The same rule as for a whole sample.
  [[nodiscard]] SNN_INLINE bool is_right(Index row, int label) const {
    int best = 0;
    float highest = io.output.value(row, 0);
    float lowest = highest;
    for (int n = 1; n < io.output.features; ++n) {
      const float x = io.output.value(row, stored_index(io.shape, n));
      best = x > highest ? n : best;
      highest = max(highest, x);
      lowest = min(lowest, x);
    }
    return names_a_class(lowest, highest, io.output.features) &&
           stored_index(io.shape, best) == label;
  }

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
    float right = 0;
    if (step_labels != nullptr) {
      const int* labels = step_labels + Index{sample} * io.output.steps;
      right = team.sum(io.output.steps, [&](int t) {
        return is_right(io.row(t, static_cast<int>(b)), labels[t]) ? 1.0F : 0.0F;
      });
    }
    team.once([&] {
      outcomes[io.batch.clock->cursor + b] = {loss, prediction, static_cast<int>(right)};
    });
  }
};

}  // namespace snn::ops
