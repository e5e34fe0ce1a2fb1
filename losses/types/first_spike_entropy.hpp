// The cross-entropy of first spike times (Göltz et al. 2021; Wunderlich and Pehle 2021).
#pragma once

#include <cfloat>
#include <cmath>

#include "losses/loss.hpp"

namespace snn {
namespace ops {

/// An output's logit is minus its first spike time, over tau. The gradient at a step is the loss
/// with a spike there minus the loss without, while the other outputs stay as they are.
struct FirstSpikeEntropy {
  LossSignals io;
  float tau;  ///< In steps, as is the next.
  float early_steps;
  float early_weight;

  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] Index scratch_floats() const { return 3 * tasks() * io.output.features; }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps * io.output.features; }

  /// exp(t / early_steps) - 1, which goes on as a straight line where it would explode.
  [[nodiscard]] SNN_INLINE float lateness(float t) const {
    const float x = t / early_steps;
    return early_weight * (expf(min(x, 8.0F)) * (1 + max(x - 8, 0.0F)) - 1);
  }

  /// The logarithm of the sum of the exponentials of all logits but one.
  [[nodiscard]] SNN_INLINE float others(const float* first, int own) const {
    float earliest = FLT_MAX;
    for (int n = 0; n < io.output.features; ++n)
      earliest = n == own ? earliest : min(earliest, first[n]);
    float total = 0;
    for (int n = 0; n < io.output.features; ++n)
      total += n == own ? 0 : expf((earliest - first[n]) / tau);
    return total > 0 ? logf(total) - earliest / tau : -FLT_MAX;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int outputs = io.output.features;
    const auto b = static_cast<int>(task);
    const int sample = io.batch.sample(b);
    const int label = sample < 0 ? -1 : io.labelled(sample);
    const int length = io.batch.length(b, io.output.steps);
    float* first = io.scratch + 3 * task * outputs;
    float* second = first + outputs;
    float* rest = second + outputs;
    team.each(outputs, [&](int n) {
      const auto next_spike = [&](int t) {
        while (t < length && !io.output.bit(io.row(t, b), n)) ++t;
        return min(t, length);
      };
      const int own = next_spike(0);
      first[n] = static_cast<float>(own);
      second[n] = static_cast<float>(next_spike(own + 1));
    });
    team.sync();
    team.each(outputs, [&](int n) { rest[n] = others(first, n); });
    team.sync();
    const auto loss_if = [&](int n, float time) {
      if (label < 0) return 0.0F;
      const float logit = -time / tau;
      const float right = n == label ? time : first[label];
      return right / tau + max(logit, rest[n]) + log1pf(expf(-fabsf(logit - rest[n]))) +
             (n == label ? lateness(time) : 0);
    };
    team.each(outputs, [&](int n) {
      io.losses[task * outputs + n] = n == label ? loss_if(n, first[n]) : 0;
      io.counts[task * outputs + n] = static_cast<float>(length) - first[n];
    });
    team.each(io.d_output.data != nullptr ? width() : 0, [&](int i) {
      const int n = i % outputs;
      const int step = i / outputs;
      const auto t = static_cast<float>(step);
      const bool changes = step < length && t <= first[n];
      io.d_output.set(
          io.row(step, b), n,
          changes ? loss_if(n, t) - loss_if(n, t < first[n] ? first[n] : second[n]) : 0);
    });
  }
};

}  // namespace ops

template <>
struct Loss<LossType::first_spike_entropy> : UsualLoss {
  static constexpr bool needs_spikes = true;
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) {
    const IdleReason unused{
        "early_weight is 0", "Remove it, or set early_weight.", {"early_weight"}};
    return {
        {"tau_ms", &spec.tau_ms, positive},
        {"early_weight", &spec.early_weight, not_negative},
        ConfigField("early_ms", &spec.early_ms, positive).idle_if(spec.early_weight == 0, unused)};
  }
  static Decoding decoding(const LossSpec& /*spec*/) { return Decoding::first_spike; }
  static ops::FirstSpikeEntropy op(const LossContext& c) {
    return {c.io, static_cast<float>(c.spec.tau_ms / c.timing.dt_ms),
            static_cast<float>(c.spec.early_ms / c.timing.dt_ms),
            static_cast<float>(c.spec.early_weight)};
  }
};

}  // namespace snn
