// SLAYER's SpikeTime: the distance to a target spike train, filtered by the PSP kernel.
#pragma once

#include "losses/filtered.hpp"

namespace snn {

template <>
struct Loss<LossType::spike_time> : UsualLoss {
  static Goal goal(const LossSpec& /*spec*/, bool /*has_train*/) { return Goal::spike_train; }
  static std::vector<float> filter(const LossSpec& /*spec*/, const InputSpec& /*timing*/,
                                   const std::vector<float>& psp) {
    return psp;
  }
  static auto op(const LossContext& c) {
    return ops::filtered_loss(c, static_cast<float>(c.timing.dt_ms));
  }
};

}  // namespace snn
