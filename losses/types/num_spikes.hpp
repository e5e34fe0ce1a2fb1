// SLAYER's NumSpikes: the distance of each output's spike count from its goal.
#pragma once

#include "losses/filtered.hpp"

namespace snn {

template <>
struct Loss<LossType::num_spikes> : UsualLoss {
  static Fields fields(LossSpec& spec) {
    return with_region(
        spec, {ConfigField("true_count", &spec.true_count, not_negative).also({"tgtSpikeCount"}),
               {"false_count", &spec.false_count, not_negative}});
  }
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
