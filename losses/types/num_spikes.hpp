// SLAYER's NumSpikes: the distance of each output's spike count from its goal.
#pragma once

#include "losses/filtered.hpp"

namespace snn {

template <>
struct Loss<LossType::num_spikes> : UsualLoss {
  static Goal goal(const LossSpec& /*spec*/, bool /*has_train*/) { return Goal::label_or_counts; }
  static std::vector<float> filter(const LossSpec& /*spec*/, const InputSpec& /*timing*/,
                                   const std::vector<float>& psp) {
    return psp;
  }
  static auto op(const LossContext& c) {
    return ops::filtered_loss(c, static_cast<float>(c.timing.dt_ms));
  }
};

}  // namespace snn
