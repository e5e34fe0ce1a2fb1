// From a NetworkSpec to a graph of nodes.
#pragma once

#include "graph/graph.hpp"
#include "snn/spec.hpp"

namespace snn {

/// What the length of a chunk must be a multiple of.
int time_factor(const NetworkSpec& spec);

/// Whether it has a feedback layer, and so takes one step in each pass.
bool steps_singly(const NetworkSpec& spec);

/// Throws InputError, naming the layer, if the network cannot be built.
Graph build_graph(const NetworkSpec& spec, const PlanOptions& options);

}  // namespace snn
