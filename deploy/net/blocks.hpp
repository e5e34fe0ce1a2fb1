// A network as the chain of blocks that a .net file holds.
#pragma once

#include <string>
#include <vector>

#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/config.hpp"

namespace snn::net {

/// Synapses, their neurons and delays; or a layer of type flatten or average.
struct Block {
  const ResolvedLayer* synapses;
  const ResolvedLayer* neurons;  ///< The same layer, or one of type neurons behind it.
  std::vector<int> delay_steps{};
  bool delays_spikes = false;  ///< Whether any of the delay comes after the neurons.
};

/// A delay of one step in place of a latency is left out, as Lava has that step anyway.
std::vector<Block> find_blocks(const std::vector<ResolvedLayer>& layers, Target target,
                               exchange::Findings& findings);

/// A problem for the target netx, and a note for the target lava-dl.
void beyond_netx(const ResolvedLayer& layer, const std::string& what, Target target,
                 exchange::Findings& findings);

/// Where a block is written.
struct Place {
  exchange::Document& document;
  std::string group;  ///< With a slash at its end.
  Target target;
  exchange::Findings& findings;

  void beyond_netx(const ResolvedLayer& layer, const std::string& what) const {
    net::beyond_netx(layer, what, target, findings);
  }
};

/// How a file is played so that it does what its model does.
struct Timing {
  bool aligned = false;  ///< See ImportOptions.
  int lag = 0;           ///< Steps by which its output is then later.
};
Timing time_in_lava(const std::vector<ResolvedLayer>& layers, const std::vector<Block>& blocks,
                    exchange::Findings& findings);

/// Writes `neuron` and `bias`.
void write_neurons(const Place& place, const Block& block);

/// What a layer's weights are multiplied by, to give the chip's integers.
double scale_of(const ResolvedLayer& layer);

}  // namespace snn::net
