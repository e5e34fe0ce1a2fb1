// The cross-entropy of first spike times (Göltz et al. 2021; Wunderlich and Pehle 2021).
#pragma once

#include <cmath>

#include "losses/loss.hpp"

namespace snn {
namespace ops {

/// An output's logit is minus its first spike time, over tau. As in EventProp, the gradient
/// goes through that spike alone. For a silent output it goes through every step.
struct FirstSpikeEntropy {
  LossSignals io;
  float tau;  ///< In steps, as is the next.
  float early_steps;
  float early_weight;

  [[nodiscard]] SNN_INLINE Index tasks() const { return io.output.batch; }
  [[nodiscard]] Index scratch_floats() const { return 2 * tasks() * io.output.features; }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps * io.output.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int outputs = io.output.features;
    const auto b = static_cast<int>(task);
    const int sample = io.batch.sample(b);
    const int label = sample < 0 ? -1 : io.labelled(sample);
    const int length = io.batch.length(b, io.output.steps);
    float* first = io.scratch + 2 * task * outputs;
    float* d_first = first + outputs;
    team.each(outputs, [&](int n) {
      int t = 0;
      while (t < length && !io.output.bit(io.row(t, b), n)) ++t;
      first[n] = static_cast<float>(t);
    });
    team.sync();
    const float earliest = -team.maximum(outputs, [&](int n) { return -first[n]; });
    const float total = team.sum(outputs, [&](int n) { return expf((earliest - first[n]) / tau); });
    team.each(outputs, [&](int n) {
      // The exponential goes on as a straight line where it would explode.
      const float x = first[n] / early_steps;
      const float growth = expf(min(x, 8.0F));
      const float loss = logf(total) + (first[n] - earliest) / tau +
                         early_weight * (growth * (1 + max(x - 8, 0.0F)) - 1);
      const float own = n == label ? 1 / tau + early_weight * growth / early_steps : 0;
      d_first[n] = label < 0 ? 0 : own - expf((earliest - first[n]) / tau) / total / tau;
      io.losses[task * outputs + n] = n == label ? loss : 0;
      io.counts[task * outputs + n] = static_cast<float>(length) - first[n];
    });
    team.sync();
    team.each(io.d_output.data != nullptr ? width() : 0, [&](int i) {
      const int n = i % outputs;
      const int t = i / outputs;
      const auto when = static_cast<int>(first[n]);
      const bool changes = t < length && (t == when || when == length);
      io.d_output.set(io.row(t, b), n, changes ? -d_first[n] : 0);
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
