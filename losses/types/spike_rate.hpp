// lava-dl's SpikeRate: the squared distance of each output's rate from its goal.
#pragma once

#include "losses/rate.hpp"

namespace snn {

template <>
struct Loss<LossType::spike_rate> : UsualLoss {
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) {
    return with_region(spec, {{"true_rate", &spec.true_rate},
                              {"false_rate", &spec.false_rate},
                              moving_window_field(spec),
                              reduction_field(spec)});
  }
  static Goal goal(const LossSpec& spec, bool has_train) {
    return has_train && spec.moving_window_ms > 0 ? Goal::spike_train : Goal::label;
  }
  static auto op(const LossContext& c) {
    const int window = ops::moving_window(c);
    const ops::SquaredError error{c.weight(ops::frames(c, window) * c.io.output.features),
                                  static_cast<float>(c.spec.true_rate),
                                  static_cast<float>(c.spec.false_rate)};
    return ops::rate_loss(c, error, window);
  }
};

}  // namespace snn
