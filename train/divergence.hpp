// Telling of numbers that are not finite.
#pragma once

#include <string>

#include "graph/graph.hpp"
#include "snn/checkpoint.hpp"

namespace snn {

/// Throws DivergenceError, with advice for this network.
[[noreturn]] void diverged(const Config& config, const std::string& when, const std::string& what);
std::string gradient_of(const std::string& layer);
/// What to try for each recurrent layer whose gradient grows, each on a new line.
std::string feedback_advice(const NetworkSpec& network);

/// Finite gradients can still overflow a weight or a moment, and a surrogate that is 0 far from the
/// threshold hides that from the next gradients.
void require_finite(const Checkpoint& state, const Graph& graph);

}  // namespace snn
