// The squared error of each output's mean over time, or of each of its steps.
#pragma once

#include "losses/rate.hpp"

namespace snn {

template <>
struct Loss<LossType::mse> : UsualLoss {
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) { return with_region(spec, {reduction_field(spec)}); }
  static Goal goal(const LossSpec& /*spec*/, bool /*has_train*/) { return Goal::values; }
  static Decoding decoding(const LossSpec& /*spec*/) { return Decoding::values; }
  static auto op(const LossContext& c) {
    const int window = c.targets.values_by_step ? 1 : 0;
    const ops::SquaredError error{c.weight(ops::frames(c, window) * c.io.output.features), 0, 0};
    return ops::rate_loss(c, error, window);
  }
};

}  // namespace snn
