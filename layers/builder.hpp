#pragma once

#include <vector>

#include "graph/graph.hpp"
#include "layers/keys.hpp"
#include "layers/registry.hpp"

namespace snn {

/// What the file of a layer type works with.
struct Builder {
  Graph& graph;
  const NetworkSpec& network;
  std::size_t index;            ///< Of this layer in the network.
  const LayerSpec& spec;        ///< With its name, neuron and weight_bits filled in.
  std::vector<ValueId> inputs;  ///< In the order of LayerSpec::from. Each may have one reader.

  [[nodiscard]] ValueId input() const { return inputs.front(); }
  [[nodiscard]] Shape shape() const { return graph[input()].shape; }

  /// Adds a node, and returns its output.
  template <class Primitive, class... Arguments>
  ValueId add(Arguments&&... arguments) {
    return graph.add<Primitive>(std::forward<Arguments>(arguments)...).output();
  }
};

/// A value for each of its readers.
std::vector<ValueId> fork(Graph& graph, ValueId value, int readers);

}  // namespace snn
