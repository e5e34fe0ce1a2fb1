#include "graph/nodes/competition.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

Competition::Competition(Plan& plan, const LayerSpec& spec, const Dynamics& dynamics)
    : neurons_(spec.size),
      learned_(!spec.frozen),
      quantizer_(dynamics.quantizer),
      inhibition_(static_cast<float>(spec.weight.value_or(dynamics.unit_weight))),
      initial_(static_cast<float>(spec.self_excitation)),
      offset_(quantizer_(static_cast<float>(dynamics.threshold_input *
                                            (2.0 * spec.winners - spec.size) / spec.size))),
      excitation_(plan.add_parameter({.layer = spec.name,
                                      .role = "self_excitation",
                                      .shape = {1},
                                      .learned = learned_,
                                      .lowest = 0,
                                      .highest = 1,
                                      .decays = false})),
      name_(plan[excitation_].name()) {
  if (spec.winners < 1 || spec.winners > spec.size || !(initial_ >= 0 && initial_ <= 1)) {
    throw InputError(fmt::format(
        "it has {} winners and a self_excitation of {}.\n  Give 1 to {} winners, and 0 to 1.",
        spec.winners, initial_, spec.size));
  }
}

void Competition::initialize(Parameters& parameters, const Random& /*random*/) const {
  parameters.at(name_).values = {initial_};
}

void Competition::write(Pass& pass, ops::LowPrecisionCopy weight_copy) const {
  pass.run(ops::CompetitionWeights{pass.parameter(excitation_), inhibition_, weight_copy});
}

void Competition::learn(Pass& pass, float* d_weight_copy) const {
  pass.run(
      ops::CompetitionGradient{d_weight_copy, neurons_, inhibition_, pass.gradient(excitation_)});
}

}  // namespace snn
