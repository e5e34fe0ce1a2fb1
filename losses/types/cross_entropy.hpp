// The cross-entropy of a statistic of each output over time, or of each step.
#pragma once

#include <array>

#include "losses/rate.hpp"

namespace snn {

template <>
struct Loss<LossType::cross_entropy> : UsualLoss {
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) {
    const Fields own{
        {"over_time", choice(&spec.over_time, {"mean", "maximum", "softmax_sum", "each_step"})},
        logit_scale_field(spec),
        reduction_field(spec)};
    return with_region(spec, with_cross_entropy(spec, own));
  }
  static Goal goal(const LossSpec& spec, bool /*has_train*/) {
    return spec.over_time == Statistic::each_step ? Goal::step_labels : Goal::label;
  }
  static Decoding decoding(const LossSpec& spec) {
    constexpr std::array by_statistic{Decoding::sum, Decoding::maximum, Decoding::softmax_sum,
                                      Decoding::each_step};
    return by_statistic.at(static_cast<std::size_t>(spec.over_time));
  }
  static auto op(const LossContext& c) {
    const int window = c.spec.over_time == Statistic::each_step ? 1 : 0;
    return ops::rate_loss(c, ops::cross_entropy(c, c.weight(ops::frames(c, window))), window,
                          c.spec.over_time);
  }
};

}  // namespace snn
