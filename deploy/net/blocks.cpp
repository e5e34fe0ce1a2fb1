#include "deploy/net/blocks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/net/net.hpp"

namespace snn::net {
namespace {

using exchange::Findings;

void add_delays(const ResolvedLayer& layer, Target target, std::vector<Block>& blocks,
                Findings& findings) {
  const std::vector<int>& steps = layer.delay_steps;
  if (exchange::is_all(steps, 0)) return;
  Block* block = blocks.empty() ? nullptr : &blocks.back();
  const bool holds = block != nullptr && block->synapses->descriptor &&
                     block->neurons->summary.shape == layer.summary.shape;
  const bool has_latency = layer.dynamics ? layer.dynamics->latency > 0 : block != nullptr;
  if (target != Target::slayer && !has_latency && exchange::is_all(steps, 1)) return;
  if (!holds) {
    findings.problem(layer, "delays that do not follow a layer with weights");
    return;
  }
  block->delay_steps.resize(steps.size());
  for (std::size_t c = 0; c < steps.size(); ++c) block->delay_steps[c] += steps[c];
  block->delays_spikes = block->delays_spikes || exchange::has_state(*block->neurons);
}

/// Whether the layer needs no block: a file flattens in front of each dense layer anyway.
bool is_idle(const ResolvedLayer& layer) {
  const LayerType type = layer.spec.type;
  const Shape shape = layer.summary.shape;
  return type == LayerType::dropout || type == LayerType::delay || type == LayerType::flatten ||
         (type == LayerType::reshape && (shape == layer.input || shape.size() == shape.channels));
}

bool joins_synapses(const ResolvedLayer& layer, const std::vector<Block>& blocks) {
  if (layer.spec.type != LayerType::neurons || blocks.empty()) return false;
  const ResolvedLayer& before = *blocks.back().neurons;
  return before.descriptor && !exchange::has_state(before) && !exchange::is_biased(before) &&
         scale_of(before) == scale_of(layer) && layer.dynamics && layer.dynamics->currents == 1;
}

bool is_sigma(const Block& block) {
  return block.neurons->dynamics && block.neurons->dynamics->net.type == sigma_delta_type;
}

bool has_block(LayerType type, Target target) {
  if (type == LayerType::average) return target == Target::slayer;
  if (type == LayerType::recurrent || type == LayerType::input) return target != Target::slayer;
  return type == LayerType::dense || type == LayerType::conv || type == LayerType::conv_transpose ||
         is_pooling(type);
}

}  // namespace

double scale_of(const ResolvedLayer& layer) {
  return layer.dynamics && layer.dynamics->quantized() ? 2 / layer.dynamics->quantizer.step : 1;
}

void beyond_netx(const ResolvedLayer& layer, const std::string& what, Target target,
                 Findings& findings) {
  if (target == Target::netx) findings.problem(layer, what);
  if (target == Target::lava_dl)
    findings.note(fmt::format("Lava's netx cannot run this file as it is meant: {} has {}.",
                              exchange::describe(layer), what));
}

std::vector<Block> find_blocks(const std::vector<ResolvedLayer>& layers, Target target,
                               Findings& findings) {
  findings.require_known(layers);
  std::vector<Block> blocks;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const ResolvedLayer& layer = layers[i];
    const LayerType type = layer.spec.type;
    if (layer.sources != std::vector{i})
      findings.problem(layer, "an input other than the layer before it; the file is a chain");
    if (layer.spec.synaptic_delay) findings.problem(layer, "a delay for each synapse");
    if (type == LayerType::input && !blocks.empty())
      findings.problem(layer, "an input layer that is not the first");
    if (!layer.unknown.empty()) continue;
    if (joins_synapses(layer, blocks)) {
      blocks.back().neurons = &layer;
    } else if (has_block(type, target)) {
      blocks.push_back({&layer, &layer});
    } else if (!is_idle(layer)) {
      findings.problem(layer, fmt::format("the layer type {}", to_string(type)));
      continue;
    }
    add_delays(layer, target, blocks, findings);
  }
  // Sigma-delta messages are 4096ths in Lava, and spikes are 1.
  for (std::size_t i = 1; i < blocks.size(); ++i) {
    if (is_sigma(blocks[i]) != is_sigma(blocks[i - 1]))
      beyond_netx(*blocks[i].neurons, "both sigma-delta and spiking neurons at its synapses",
                  target, findings);
  }
  if (!blocks.empty() && is_sigma(blocks.front()) && target != Target::slayer) {
    findings.note(blocks.front().synapses->descriptor
                      ? "Give netx input_message_bits=16, and the input times 4096."
                      : "Give netx the input layer's weight times the data, plus its bias.");
  }
  if (blocks.empty() && findings.clean()) findings.problem("the network", "no neurons");
  return blocks;
}

// With Lava's latencies each bias has a head start on its input, which must be the one that it has
// in the model, but for a constant.
Timing time_in_lava(const std::vector<ResolvedLayer>& layers, const std::vector<Block>& blocks,
                    Findings& findings) {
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
