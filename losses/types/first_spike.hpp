// A loss on the time of each output's first spike.
#pragma once

#include "losses/loss.hpp"

namespace snn {
namespace ops {

/// The squared error of each output's first spike time, as a share of the sample. The gradient at a
/// step is the loss with a spike there minus the loss without.
struct FirstSpikeLoss {
  LossSignals io;
  Tensor target;  ///< Optional: its first spikes replace the next two.
  int true_step;
  int false_step;
  float weight;

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return Index{io.output.batch} * io.output.features;
  }
  [[nodiscard]] static Index scratch_floats() { return 0; }
  [[nodiscard]] SNN_INLINE int width() const { return io.output.steps; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int steps = io.output.steps;
    const int b = static_cast<int>(task / io.output.features);
    const int n = static_cast<int>(task % io.output.features);
    const int sample = io.batch.sample(b);
    const auto next_spike = [&](const Tensor& spikes, int from) {
      return -static_cast<int>(team.maximum(steps, [&](int t) {
        return -static_cast<float>(t >= from && spikes.bit(io.row(t, b), n) ? t : steps);
      }));
    };
    const int first = next_spike(io.output, 0);
    const int second = next_spike(io.output, first + 1);
    int goal = first;
    float share = 1;
    if (sample >= 0 && target.data != nullptr) {
      goal = next_spike(target, 0);
    } else if (sample >= 0) {
      goal = n == io.labelled(sample) ? true_step : false_step;
      // Together they weigh as much as the right one, or they would silence the layer.
      if (n != io.labelled(sample)) share /= static_cast<float>(io.output.features - 1);
    }
    const auto loss = [&](int time) {
      const float miss = static_cast<float>(time - goal) / static_cast<float>(steps);
      return sample < 0 ? 0 : weight * share * miss * miss;
    };
    team.once([&] {
      io.losses[task] = loss(first);
      io.counts[task] = static_cast<float>(steps - first);
    });
    team.each(io.d_output.data != nullptr ? steps : 0, [&](int t) {
      io.d_output.set(io.row(t, b), n, loss(min(t, first)) - loss(t == first ? second : first));
    });
  }
};

}  // namespace ops

template <>
struct Loss<LossType::first_spike> : UsualLoss {
  static constexpr bool needs_spikes = true;

  static Fields fields(LossSpec& spec) {
    return {{"true_ms", &spec.true_ms, not_negative},
            {"false_ms", &spec.false_ms, not_negative},
            reduction_field(spec)};
  }
  static Goal goal(const LossSpec& /*spec*/, bool has_train) {
    return has_train ? Goal::spike_train : Goal::label;
  }
  static Decoding decoding(const LossSpec& /*spec*/) { return Decoding::first_spike; }
  static ops::FirstSpikeLoss op(const LossContext& c) {
    return {c.io, c.targets.trains, c.step(c.spec.true_ms),
            c.spec.false_ms ? c.step(*c.spec.false_ms) : c.timing.steps,
            c.weight(c.io.output.features)};
  }
};

}  // namespace snn
