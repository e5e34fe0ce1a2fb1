// A network as a chip sees it: groups of neurons, and the synapses that end on each.
#pragma once

#include <cstddef>
#include <vector>

#include "layers/resolved_layers.hpp"

namespace snn {

/// One set of synapses.
struct Projection {
  ConvDescriptor descriptor;
  int groups = 1;  ///< An output channel hears the input channels of its group alone.
  int bits = 8;    ///< Of a synapse's weight and delay.
  int copies = 1;  ///< Over 1 behind a sum, each of whose terms needs synapses of its own.
  std::vector<std::size_t> origins{};  ///< The layers whose neurons send to it.
};

struct Population {
  std::size_t layer;
  std::vector<Projection> projections{};
};

/// In the network's order.
std::vector<Population> find_populations(const std::vector<ResolvedLayer>& layers);

}  // namespace snn
