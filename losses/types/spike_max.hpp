// lava-dl's SpikeMax: the negative log-likelihood of the label, from the outputs' rates.
#pragma once

#include "losses/rate.hpp"

namespace snn {

template <>
struct Loss<LossType::spike_max> : UsualLoss {
  static Goal goal(const LossSpec& spec, bool has_train) {
    return has_train && spec.moving_window_ms > 0 ? Goal::spike_train : Goal::label;
  }
  static auto op(const LossContext& c) {
    const int window = ops::moving_window(c);
    const float half_spike = 0.5F / static_cast<float>(window > 0 ? window : c.stop() - c.start());
    const ops::NegativeLogLikelihood likelihood{
        c.weight(ops::frames(c, window)), static_cast<float>(c.spec.logit_scale),
        c.spec.confidence == Confidence::probability ? half_spike : 0};
    return ops::rate_loss(c, likelihood, window);
  }
};

}  // namespace snn
