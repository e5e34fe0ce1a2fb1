// SLAYER's ProbSpikes.
#pragma once

#include "losses/loss.hpp"

namespace snn {
namespace ops {

/// The mean over the region of -log p[t], where p[t] is the label's share of the spikes
/// in the window that ends at t. One imagined spike, shared by the outputs, keeps p above zero.
struct WindowLoss {
  LossSignals io;
  int start, stop, window;

  [[nodiscard]] SNN_INLINE static Index task_scratch(int steps) { return 3 * Index{steps}; }
  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] Index scratch_floats() const { return tasks() * task_scratch(io.output.steps); }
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

}  // namespace ops

template <>
struct Loss<LossType::prob_spikes> : UsualLoss {
  static Fields fields(LossSpec& spec) {
    return with_region(
        spec, {ConfigField("window_ms", &spec.window_ms, positive).also({"probSlidingWin"})});
  }
  static ops::WindowLoss op(const LossContext& c) {
    return {c.io, c.start(), c.stop(), max(c.step(c.spec.window_ms), 1)};
  }
};

}  // namespace snn
