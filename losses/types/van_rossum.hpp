// lava-dl's SpikeTime: the van Rossum distance to a target spike train.
#pragma once

#include "core/spec.hpp"
#include "losses/filtered.hpp"

namespace snn {

template <>
struct Loss<LossType::van_rossum> : UsualLoss {
  static Fields fields(LossSpec& spec) {
    return {ConfigField("tau_ms", &spec.tau_ms, positive).also({"time_constant"}),
            {"length_ms", &spec.length_ms, positive},
            ConfigField("order", &spec.order, integers(1, 16)).also({"filter_order"}),
            reduction_field(spec)};
  }
  static Goal goal(const LossSpec& /*spec*/, bool /*has_train*/) { return Goal::spike_train; }
  /// `order` exponentials in series.
  static std::vector<float> filter(const LossSpec& spec, const InputSpec& timing,
                                   const std::vector<float>& /*psp*/) {
    const double keep = std::exp(-timing.dt_ms / spec.tau_ms);
    std::vector<double> taps(clamped(whole_steps(spec.length_ms, timing.dt_ms), 1, timing.steps));
    taps[0] = 1;
    for (int i = 0; i < spec.order; ++i) {
      for (std::size_t j = 1; j < taps.size(); ++j) taps[j] += keep * taps[j - 1];
    }
    return {taps.begin(), taps.end()};
  }
  static auto op(const LossContext& c) {
    return ops::filtered_loss(c, 2 * c.weight(Index{c.timing.steps} * c.io.output.features));
  }
};

}  // namespace snn
