// Losses on a statistic of each output over time, or on each step.
#pragma once

#include <cfloat>
#include <cmath>

#include "losses/loss.hpp"

namespace snn::ops {

// A criterion is the loss of a frame, which is one rate for each output. It returns the loss, and
// replaces the rates by their gradient.

/// What a frame should be. Labels are stored indexes of outputs.
struct FrameGoal {
  int label;
  const float* values;  ///< Optional; they replace the label.
  MixedLabel partner;
};

struct SquaredError {
  float weight;
  float true_rate, false_rate;

  SNN_INLINE float operator()(float* r, int outputs, const FrameGoal& goal) const {
    float loss = 0;
    for (int n = 0; n < outputs; ++n) {
      const float by_label = n == goal.label ? true_rate : false_rate;
      const float miss = r[n] - (goal.values != nullptr ? goal.values[n] : by_label);
      loss += miss * miss;
      r[n] = 2 * weight * miss;
    }
    return weight * loss;
  }
};

/// PyTorch's cross_entropy of the rates times `logit_scale`.
struct CrossEntropy {
  float weight;
  float logit_scale;
  float smoothing = 0;
  const float* class_weights = nullptr;

  /// The probability that output n should have, times the weight of its class.
  [[nodiscard]] SNN_INLINE float wanted(int n, int outputs, const FrameGoal& goal) const {
    const float share = (n == goal.label ? 1 - goal.partner.weight : 0) +
                        (n == goal.partner.label ? goal.partner.weight : 0);
    const float smoothed = (1 - smoothing) * share + smoothing / static_cast<float>(outputs);
    return class_weights != nullptr ? class_weights[n] * smoothed : smoothed;
  }

  /// Returns the loss, and calls put(n, gradient) for each output, which may overwrite r[n].
  template <class Put>
  SNN_INLINE float evaluate(const float* r, int outputs, const FrameGoal& goal,
                            const Put& put) const {
    float highest = -FLT_MAX;
    for (int n = 0; n < outputs; ++n) highest = max(highest, r[n]);
    float total = 0;
    float mass = 0;
    float own = 0;
    for (int n = 0; n < outputs; ++n) {
      const float logit = logit_scale * (r[n] - highest);
      const float q = wanted(n, outputs, goal);
      total += expf(logit);
      mass += q;
      own += q * logit;
    }
    for (int n = 0; n < outputs; ++n) {
      const float p = expf(logit_scale * (r[n] - highest)) / total;
      put(n, weight * logit_scale * (mass * p - wanted(n, outputs, goal)));
    }
    return weight * (mass * logf(total) - own);
  }

  SNN_INLINE float operator()(float* r, int outputs, const FrameGoal& goal) const {
    return evaluate(r, outputs, goal, [&](int n, float gradient) { r[n] = gradient; });
  }
};

/// Without a window there is one frame, for the steps [start, stop). With one, each of these steps
/// has a frame, of the means in the window that ends there. A sample's padding is in none of them.
template <class Criterion>
struct RateLoss {
  LossSignals io;
  Criterion criterion;
  Statistic statistic;  ///< Without a window.
  int start, stop, window;
  const float* goals;  ///< Optional: [sample, outputs], or with a window [sample, steps, outputs].
  Tensor target;       ///< Optional: the label of a step is the output with its latest spike.
  const MixedLabel* mixed;  ///< Optional.
  const int* step_labels;   ///< Optional, with a window; see Targets.
  bool averages;  ///< Whether the criterion is divided by the number of frames, stop - start.

  static constexpr int slices = 16;

  [[nodiscard]] SNN_INLINE bool maximum() const { return statistic == Statistic::maximum; }
  [[nodiscard]] SNN_INLINE bool sums_softmax() const { return statistic == Statistic::softmax_sum; }
  [[nodiscard]] SNN_INLINE Index task_scratch() const {
    return Index{io.output.features} *
           (3 * slices + 2 + (window > 0 || sums_softmax() ? io.output.steps : 0));
  }
  /// Where the region ends in a batch slot.
  [[nodiscard]] SNN_INLINE int stop_of(int b) const { return io.batch.length(b, stop); }
  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] Index scratch_floats() const { return tasks() * task_scratch(); }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps * io.output.features; }

  /// Each output's mean, or its maximum and the first step that reaches it, over some steps.
  template <class Team, class Get, class Put>
  SNN_INLINE void summarize(Team& team, const Get& get, int first, int last, float* scratch,
                            const Put& put) const {
    const int outputs = io.output.features;
    const int count = slices * outputs;
    const int share = ceil_div(last - first, +slices);
    team.sync();
    team.each(count, [&](int i) {
      float sum = 0;
      float peak = -FLT_MAX;
      int when = 0;
      const int begin = first + i / outputs * share;
      for (int t = begin; t < min(begin + share, last); ++t) {
        const float x = get(t, i % outputs);
        sum += x;
        when = x > peak ? t : when;
        peak = max(peak, x);
      }
      scratch[i] = sum;
      scratch[count + i] = peak;
      scratch[2 * count + i] = static_cast<float>(when);
    });
    team.sync();
    team.each(outputs, [&](int n) {
      float sum = 0;
      int best = n;
      for (int i = n; i < count; i += outputs) {
        sum += scratch[i];
        best = scratch[count + i] > scratch[count + best] ? i : best;
      }
      put(n, maximum() ? scratch[count + best] : sum / static_cast<float>(last - first),
          scratch[2 * count + best]);
    });
  }

  /// A frame with neither a label nor goals has no loss.
  SNN_INLINE float frame_loss(float* r, int b, int label, const float* own_goals) const {
    FrameGoal goal{label, own_goals, {-1, 0}};
    if (mixed != nullptr && mixed[b].weight > 0 && mixed[b].label >= 0)
      goal.partner = {stored_index(io.shape, mixed[b].label), mixed[b].weight};
    if (label >= 0 || own_goals != nullptr) return criterion(r, io.output.features, goal);
    for (int n = 0; n < io.output.features; ++n) r[n] = 0;
    return 0;
  }

  [[nodiscard]] SNN_INLINE int label_at(int t, int b, int sample) const {
    if (step_labels != nullptr) return step_labels[Index{sample} * io.output.steps + t];
    for (int u = target.data != nullptr ? t : -1; u >= 0; --u) {
      for (int w = 0; w < target.words(); ++w) {
        const Word word = target.row<Word>(io.row(u, b))[w];
        if (word != 0) return w * word_bits + count_bits(~word & (word - 1));
      }
    }
    return io.labelled(sample);
  }

  template <class Team>
  SNN_INLINE float moving(Team& team, int b, int sample, float* r) const {
    const int steps = io.output.steps;
    const int outputs = io.output.features;
    const auto length = static_cast<float>(window);
    const int end = stop_of(b);
    const float factor =
        averages ? static_cast<float>(stop - start) / static_cast<float>(end - start) : 1;
    team.each(steps * outputs, [&](int i) {
      float sum = 0;
      for (int t = max(i / outputs - window + 1, 0); t <= i / outputs; ++t) {
        sum += io.output.value(io.row(t, b), i % outputs);
      }
      r[i] = sum / length;
    });
    team.sync();
    const float loss = team.sum(end - start, [&](int i) {
      const int t = start + i;
      const float* own = goals != nullptr ? goals + (Index{sample} * steps + t) * outputs : nullptr;
      return frame_loss(r + t * outputs, b, label_at(t, b, sample), own);
    });
    team.sync();
    team.each(io.d_output.data != nullptr ? steps * outputs : 0, [&](int i) {
      float sum = 0;
      for (int t = max(i / outputs, start); t < min(i / outputs + window, end); ++t) {
        sum += r[t * outputs + i % outputs];
      }
      io.d_output.set(io.row(i / outputs, b), i % outputs, factor * sum / length);
    });
    return factor * loss;
  }

  template <class Team>
  SNN_INLINE float whole(Team& team, int b, int sample, float* r, const float* when) const {
    const int outputs = io.output.features;
    const float* own = goals != nullptr ? goals + Index{sample} * outputs : nullptr;
    team.sync();
    const float loss = team.sum(1, [&](int) { return frame_loss(r, b, io.labelled(sample), own); });
    team.sync();
    const int end = stop_of(b);
    team.each(io.d_output.data != nullptr ? width() : 0, [&](int i) {
      const int t = i / outputs;
      const int n = i - t * outputs;
      const bool counted = maximum() ? t == static_cast<int>(when[n]) : t >= start && t < end;
      const float share = maximum() ? r[n] : r[n] / static_cast<float>(end - start);
      io.d_output.set(io.row(t, b), n, counted ? share : 0);
    });
    return loss;
  }

  /// The frame is the sum over the region of each step's softmax.
  template <class Team>
  SNN_INLINE float summed_softmax(Team& team, int b, int sample, float* scratch, float* r) const {
    const int outputs = io.output.features;
    const int end = stop_of(b);
    float* shares = r + outputs;
    team.each(end, [&](int t) {
      float* own = shares + t * outputs;
      float highest = -FLT_MAX;
      for (int n = 0; n < outputs; ++n) highest = max(highest, io.output.value(io.row(t, b), n));
      float total = 0;
      for (int n = 0; n < outputs; ++n)
        total += own[n] = expf(io.output.value(io.row(t, b), n) - highest);
      for (int n = 0; n < outputs; ++n) own[n] /= total;
    });
    summarize(
        team, [&](int t, int n) { return shares[t * outputs + n]; }, start, end, scratch,
        [&](int n, float mean, float /*step*/) {
          io.counts[Index{b} * outputs + n] = r[n] = mean * static_cast<float>(end - start);
        });
    team.sync();
    const float loss =
        team.sum(1, [&](int) { return frame_loss(r, b, io.labelled(sample), nullptr); });
    team.sync();
    team.each(io.d_output.data != nullptr ? io.output.steps : 0, [&](int t) {
      const bool counted = t >= start && t < end;
      const float* own = shares + t * outputs;
      float along = 0;
      for (int n = 0; n < outputs && counted; ++n) along += own[n] * r[n];
      for (int n = 0; n < outputs; ++n)
        io.d_output.set(io.row(t, b), n, counted ? own[n] * (r[n] - along) : 0);
    });
    return loss;
  }

  template <class Team>
  SNN_INLINE float of_outputs(Team& team, int b, int sample, float* scratch, float* r) const {
    const int outputs = io.output.features;
    float* when = r - outputs;
    const auto output = [&](int t, int n) { return io.output.value(io.row(t, b), n); };
    const auto note = [&](int n, float value, float step) {
      r[n] = value;
      when[n] = step;
    };
    const int length = io.batch.length(b, io.output.steps);
    summarize(team, output, 0, length, scratch, [&](int n, float value, float step) {
      io.counts[Index{b} * outputs + n] = value;
      note(n, value, step);
    });
    if (window == 0 && stop_of(b) - start < length)
      summarize(team, output, start, stop_of(b), scratch, note);
    return window > 0 ? moving(team, b, sample, r + outputs) : whole(team, b, sample, r, when);
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int outputs = io.output.features;
    const int b = static_cast<int>(task);
    const int sample = io.batch.sample(b);
    if (sample < 0) {
      team.each(io.d_output.data != nullptr ? width() : 0,
                [&](int i) { io.d_output.set(io.row(i / outputs, b), i % outputs, 0); });
      return;
    }
    float* scratch = io.scratch + task * task_scratch();
    float* r = scratch + (3 * slices + 1) * outputs;
    const float loss = sums_softmax() ? summed_softmax(team, b, sample, scratch, r)
                                      : of_outputs(team, b, sample, scratch, r);
    team.each(outputs, [&](int n) { io.losses[task * outputs + n] = n == 0 ? loss : 0; });
  }
};

/// The steps of LossSpec::moving_window_ms, or 0 without a window.
inline int moving_window(const LossContext& c) {
  return c.spec.moving_window_ms > 0 ? max(c.step(c.spec.moving_window_ms), 1) : 0;
}

/// The frames of a sample.
inline Index frames(const LossContext& c, int window) {
  return window > 0 ? c.stop() - c.start() : 1;
}

/// The criterion that with_cross_entropy() has the keys of.
inline CrossEntropy cross_entropy(const LossContext& c, float weight) {
  return {weight, static_cast<float>(c.spec.logit_scale),
          static_cast<float>(c.spec.label_smoothing), c.targets.class_weights};
}

template <class Criterion>
RateLoss<Criterion> rate_loss(const LossContext& c, const Criterion& criterion, int window = 0,
                              Statistic statistic = Statistic::mean) {
  return {c.io,
          criterion,
          statistic,
          c.start(),
          c.stop(),
          window,
          c.targets.values,
          c.targets.trains,
          c.targets.mixed,
          c.targets.step_labels,
          c.spec.reduction == Reduction::mean};
}

}  // namespace snn::ops
