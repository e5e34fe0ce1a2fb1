// Losses on the mean or the maximum of each output over time.
#pragma once

#include <cfloat>
#include <cmath>

#include "losses/loss.hpp"

namespace snn::ops {

// A criterion is the loss of a frame, which is one rate for each output. It returns the loss, and
// replaces the rates by their gradient. Its `goals`, if there are any, replace the label.

struct SquaredError {
  float weight;
  float true_rate, false_rate;

  SNN_INLINE float operator()(float* r, int outputs, int label, const float* goals) const {
    float loss = 0;
    for (int n = 0; n < outputs; ++n) {
      const float miss = r[n] - (goals != nullptr ? goals[n] : n == label ? true_rate : false_rate);
      loss += miss * miss;
      r[n] = 2 * weight * miss;
    }
    return weight * loss;
  }
};

/// The negative logarithm of the label's probability: its softmax, or its share of the rates.
struct NegativeLogLikelihood {
  float weight;
  float logit_scale;
  float floor = 0;  ///< If not 0, shares are taken, and it stands in for lower rates.

  SNN_INLINE float operator()(float* r, int outputs, int label, const float* /*goals*/) const {
    return weight * (floor > 0 ? share(r, outputs, label) : softmax(r, outputs, label));
  }

  SNN_INLINE float share(float* r, int outputs, int label) const {
    const float own = max(r[label], floor);
    float total = 1e-6F;
    for (int n = 0; n < outputs; ++n) total += max(r[n], floor);
    for (int n = 0; n < outputs; ++n) r[n] = r[n] >= floor || n == label ? weight / total : 0;
    r[label] -= weight / own;
    return logf(total / own);
  }

  SNN_INLINE float softmax(float* r, int outputs, int label) const {
    float highest = -FLT_MAX;
    for (int n = 0; n < outputs; ++n) highest = max(highest, r[n]);
    const float own = logit_scale * (r[label] - highest);
    float total = 0;
    for (int n = 0; n < outputs; ++n) total += r[n] = expf(logit_scale * (r[n] - highest));
    for (int n = 0; n < outputs; ++n) {
      r[n] = weight * logit_scale * (r[n] / total - (n == label ? 1.0F : 0.0F));
    }
    return logf(total) - own;
  }
};

/// Without a window there is one frame, for the steps [start, stop). With one, each of these steps
/// has a frame, of the means in the window that ends there.
template <class Criterion>
struct RateLoss {
  LossSignals io;
  Criterion criterion;
  bool maximum;  ///< In place of the mean; without a window.
  int start, stop, window;
  const float* goals;  ///< Optional: [sample, outputs], or with a window [sample, steps, outputs].
  Tensor target;       ///< Optional: the label of a step is the output with its latest spike.

  static constexpr int slices = 16;

  [[nodiscard]] SNN_INLINE static Index task_scratch(int steps, int outputs, bool windowed) {
    return Index{outputs} * (3 * slices + 2 + (windowed ? steps : 0));
  }
  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] Index scratch_floats() const {
    return tasks() * task_scratch(io.output.steps, io.output.features, window > 0);
  }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps * io.output.features; }

  /// Each output's mean, or its maximum and the first step that reaches it, over some steps.
  template <class Team, class Put>
  SNN_INLINE void summarize(Team& team, int b, int first, int last, float* scratch,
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
        const float x = io.output.value(io.row(t, b), i % outputs);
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
      put(n, maximum ? scratch[count + best] : sum / static_cast<float>(last - first),
          scratch[2 * count + best]);
    });
  }

  /// A frame with neither a label nor goals has no loss.
  SNN_INLINE float frame_loss(float* r, int label, const float* own_goals) const {
    if (label >= 0 || own_goals != nullptr)
      return criterion(r, io.output.features, label, own_goals);
    for (int n = 0; n < io.output.features; ++n) r[n] = 0;
    return 0;
  }

  [[nodiscard]] SNN_INLINE int label_at(int t, int b, int sample) const {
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
    team.each(steps * outputs, [&](int i) {
      float sum = 0;
      for (int t = max(i / outputs - window + 1, 0); t <= i / outputs; ++t) {
        sum += io.output.value(io.row(t, b), i % outputs);
      }
      r[i] = sum / length;
    });
    team.sync();
    const float loss = team.sum(stop - start, [&](int i) {
      const int t = start + i;
      const float* own = goals != nullptr ? goals + (Index{sample} * steps + t) * outputs : nullptr;
      return frame_loss(r + t * outputs, label_at(t, b, sample), own);
    });
    team.sync();
    team.each(io.d_output.data != nullptr ? steps * outputs : 0, [&](int i) {
      float sum = 0;
      for (int t = max(i / outputs, start); t < min(i / outputs + window, stop); ++t) {
        sum += r[t * outputs + i % outputs];
      }
      io.d_output.set(io.row(i / outputs, b), i % outputs, sum / length);
    });
    return loss;
  }

  template <class Team>
  SNN_INLINE float whole(Team& team, int b, int sample, float* r, const float* when) const {
    const int outputs = io.output.features;
    const float* own = goals != nullptr ? goals + Index{sample} * outputs : nullptr;
    team.sync();
    const float loss = team.sum(1, [&](int) { return frame_loss(r, io.labelled(sample), own); });
    team.sync();
    team.each(io.d_output.data != nullptr ? width() : 0, [&](int i) {
      const int t = i / outputs;
      const int n = i - t * outputs;
      const bool counted = maximum ? t == static_cast<int>(when[n]) : t >= start && t < stop;
      const float share = maximum ? r[n] : r[n] / static_cast<float>(stop - start);
      io.d_output.set(io.row(t, b), n, counted ? share : 0);
    });
    return loss;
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
    float* scratch = io.scratch + task * task_scratch(io.output.steps, outputs, window > 0);
    float* when = scratch + 3 * slices * outputs;
    float* r = when + outputs;
    const auto note = [&](int n, float value, float step) {
      r[n] = value;
      when[n] = step;
    };
    summarize(team, b, 0, io.output.steps, scratch, [&](int n, float value, float step) {
      io.counts[task * outputs + n] = value;
      note(n, value, step);
    });
    if (window == 0 && stop - start < io.output.steps)
      summarize(team, b, start, stop, scratch, note);
    const float loss =
        window > 0 ? moving(team, b, sample, r + outputs) : whole(team, b, sample, r, when);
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

template <class Criterion>
RateLoss<Criterion> rate_loss(const LossContext& c, const Criterion& criterion, int window = 0,
                              bool maximum = false) {
  return {c.io,     criterion, maximum,          c.start(),
          c.stop(), window,    c.targets.values, c.targets.trains};
}

}  // namespace snn::ops
