#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/timing.hpp"
#include "deploy/net/blocks.hpp"

namespace snn::net {

// With Lava's latencies each bias has a head start on its input, which must be the one that it has
// in the model, but for a constant.
Timing time_in_lava(const std::vector<ResolvedLayer>& layers, const std::vector<Block>& blocks,
                    exchange::Findings& findings) {
  const std::vector<double> arrivals = exchange::arrivals(layers);
  std::vector<const ResolvedLayer*> biased;
  std::vector<int> latencies;
  std::vector<int> head_starts;
  double delays = 0;
  int synapses = 0;
  const auto latency_at = [&](std::size_t layer) {
    return static_cast<int>(std::lround(arrivals[layer] - delays));
  };
  for (const Block& block : blocks) {
    synapses += block.synapses->descriptor ? 1 : 0;
    if (exchange::is_biased(*block.neurons)) {
      biased.push_back(block.neurons);
      latencies.push_back(latency_at(block.synapses - layers.data()));
      head_starts.push_back(synapses - latencies.back());
    }
    const std::vector<int>& steps = block.delay_steps;
    delays += std::accumulate(steps.begin(), steps.end(), 0.0) /
              std::max(static_cast<double>(steps.size()), 1.0);
  }
  const Timing pipeline{false, synapses - latency_at(layers.size())};
  if (exchange::is_all(head_starts, 0)) return pipeline;
  if (exchange::is_all(latencies, 0)) {
    findings.note(
        "Its biases act as trained only if Lava resets each layer as a sample reaches it: give "
        "netx a reset_interval.");
    return {true, -latency_at(layers.size())};
  }
  findings.note(
      fmt::format("In Lava its biases act on each sample as if that began {} step(s) later.",
                  head_starts.front()));
  for (std::size_t i = 1; i < biased.size(); ++i) {
    if (head_starts[i] == head_starts[i - 1]) continue;
    findings.problem(
        *biased[i],
        fmt::format(
            "a bias, as has \"{}\", and not one step of latency for each synapse between them",
            biased[i - 1]->name()));
    findings.advise("Give all layers a delay_shift, or none.");
  }
  return pipeline;
}

}  // namespace snn::net
