// The cross-entropy of each output's mean or maximum over time.
#pragma once

#include "losses/rate.hpp"

namespace snn {

template <>
struct Loss<LossType::cross_entropy> : UsualLoss {
  static Fields fields(LossSpec& spec) {
    const Fields own{{"over_time", choice(&spec.over_time, {"mean", "maximum"})},
                     logit_scale_field(spec),
                     reduction_field(spec)};
    return with_region(spec, with_cross_entropy(spec, own));
  }
  static Decoding decoding(const LossSpec& spec) {
    return spec.over_time == Statistic::maximum ? Decoding::maximum : Decoding::sum;
  }
  static auto op(const LossContext& c) {
    return ops::rate_loss(c, ops::cross_entropy(c, 1), 0, c.spec.over_time == Statistic::maximum);
  }
};

}  // namespace snn
