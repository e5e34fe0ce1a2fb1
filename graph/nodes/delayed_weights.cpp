#include "graph/nodes/delayed_weights.hpp"

#include <fmt/format.h>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {

DelayedWeights::DelayedWeights(Plan& plan, ValueId input, const LayerSpec& spec,
                               const Dynamics& dynamics, const std::string& prefix)
    : LearnedWeights(plan, Shape(plan[input].shape), spec, dynamics, prefix) {
  const InputSpec timing = plan.timing(input);
  const int longest = whole_steps(spec.synaptic_delay->max_ms, timing.dt_ms);
  const int pitch = Tensor{.features = timing.shape.size()}.pitch();
  if (!is_dense(spec.type) || spec.weight_norm) {
    throw InputError("synaptic delays need a dense or recurrent layer without weight_norm.");
  }
  if (longest < 1 || longest >= timing.steps || Index{longest} * pitch > (1 << 26)) {
    throw InputError(
        fmt::format("its synaptic delays reach {} steps.\n  Give a max_ms of at least one step, "
                    "and less than a sample's {}.",
                    longest, timing.steps));
  }
  layout_ = {
      nullptr,
      nullptr,
      timing.shape.size(),
      pitch,
      spec.size,
      longest + 1,
      static_cast<float>(1 / timing.dt_ms),
      static_cast<float>(spec.synaptic_delay->width_ms.value_or((longest + 1) * timing.dt_ms / 4) /
                         timing.dt_ms),
      {},
      nullptr};
  max_ms_ = static_cast<float>(longest * timing.dt_ms);
  delays_ = plan.add_parameter({.layer = spec.name,
                                .role = prefix + "synaptic_delay",
                                .shape = about().shape,
                                .stored = about().stored,
                                .learned = learned(),
                                .lowest = 0,
                                .highest = max_ms_,
                                .learning_rate = spec.synaptic_delay->learning_rate,
                                .decays = false});
  name_ = plan[delays_].name();
}

void DelayedWeights::initialize(Parameters& parameters, const Random& random) const {
  LearnedWeights::initialize(parameters, random);
  fill_uniform(parameters.at(name_), random.stream(1), 0, max_ms_);
}

ops::Gaussians DelayedWeights::gaussians(const Pass& pass) const {
  ops::Gaussians result = layout_;
  result.weights = pass.parameter(weight());
  result.delays_ms = pass.parameter(delays_);
  result.quantizer = quantizer(pass);
  result.clock = pass.training() && learned() ? pass.clock() : nullptr;
  return result;
}

void DelayedWeights::write(Pass& pass, ops::LowPrecisionCopy weight_copy) const {
  weight_copy.quantizer = {};
  pass.run(ops::GaussianWeights{gaussians(pass), weight_copy});
}

void DelayedWeights::learn(Pass& pass, float* d_weight_copy) const {
  pass.run(ops::GaussianGradient{gaussians(pass), d_weight_copy, pass.gradient(weight()),
                                 pass.gradient(delays_)});
  mask(pass, pass.gradient(weight()));
}

}  // namespace snn
