#include "graph/nodes/competition.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

#include "core/ops/competition.hpp"

namespace snn {

Competition::Competition(Graph& graph, const Design& design, const Dynamics& dynamics)
    : neurons_(design.neurons),
      quantizer_(dynamics.quantizer),
      inhibition_(static_cast<float>(design.inhibition)),
      offset_(quantizer_(static_cast<float>(dynamics.threshold_input *
                                            (2.0 * design.winners - neurons_) / neurons_))),
      excitation_(graph.add_parameter({.role = "self_excitation",
                                       .shape = {1},
                                       .initial = static_cast<float>(design.self_excitation),
                                       .lowest = 0,
                                       .highest = 1,
                                       .decays = false})),
      learned_(graph[excitation_].learned) {
  const float initial = graph[excitation_].initial;
  if (design.winners < 1 || design.winners > neurons_ || !(initial >= 0 && initial <= 1)) {
    throw InputError(fmt::format(
        "it has {} winners and a self_excitation of {}.\n  Give 1 to {} winners, and 0 to 1.",
        design.winners, initial, neurons_));
  }
}

void Competition::write(Context& ctx, ops::LowPrecisionCopy weight_copy) const {
  ctx.run(ops::CompetitionWeights{ctx.parameter(excitation_), inhibition_, weight_copy});
}

void Competition::learn(Context& ctx, float* d_weight_copy) const {
  ctx.run(
      ops::CompetitionGradient{d_weight_copy, neurons_, inhibition_, ctx.gradient(excitation_)});
}

}  // namespace snn
