// Reads a layer back from its nodes, so that exporters and estimates need to know only a few types.
#pragma once

#include <optional>
#include <string>

#include "graph/graph.hpp"

namespace snn {

/// The built-in layer that does what some nodes do.
struct BasicLayer {
  LayerSpec spec;
  /// Of a product or a pool. That of synaptic delays is without its taps.
  std::optional<ConvDescriptor> descriptor{};
  /// Empty if the nodes are such a layer. Otherwise it names what they have beyond one, and whoever
  /// must be exact refuses the layer.
  std::string unknown{};
  bool holds_product = false;  ///< Whether an unknown layer has weights that `descriptor` may miss.

  /// How many groups of inputs feed as many groups of outputs.
  [[nodiscard]] int groups() const;
};

/// `written` gives what the nodes do not show.
BasicLayer read_basic_layer(const Graph& graph, const Layer& layer, LayerSpec written);

/// The spec of each layer's BasicLayer.
std::vector<LayerSpec> basic_layers(const NetworkSpec& network);

}  // namespace snn
