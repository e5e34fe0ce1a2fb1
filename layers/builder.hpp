// What the files that lower a NetworkSpec share.
#pragma once

#include <memory>
#include <utility>

#include "graph/graph.hpp"

namespace snn {

/// Adds a layer that reads `input`.
template <class Kind, class... Arguments>
const Kind& append(Graph& graph, ValueId input, Arguments&&... arguments) {
  auto layer = std::make_unique<Kind>(graph.plan, input, std::forward<Arguments>(arguments)...);
  const Kind& result = *layer;
  graph.layers.push_back(std::move(layer));
  return result;
}

/// A value for each of its readers.
std::vector<ValueId> fork(Graph& graph, ValueId value, int readers);

/// Adds the synapses and neurons of a layer, whose name, neuron and weight_bits are filled in.
/// Returns their output.
ValueId add_neuron_layer(Graph& graph, ValueId input, const LayerSpec& layer, bool recorded,
                         bool hidden, Stage& stage);

}  // namespace snn
