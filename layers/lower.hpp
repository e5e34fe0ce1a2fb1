// From a NetworkSpec to a graph of primitives.
#pragma once

#include "graph/graph.hpp"
#include "snn/spec.hpp"

namespace snn {

/// Of the options, only `training`, `real_input` and `hidden` change the nodes; the passes read the
/// rest. Throws InputError, naming the layer, if the network cannot be built.
Graph lower(const NetworkSpec& spec, const GraphOptions& options = {});

}  // namespace snn
