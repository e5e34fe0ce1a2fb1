#include "deploy/net/blocks.hpp"

#include <fmt/format.h>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/exchange/timing.hpp"
#include "deploy/net/names.hpp"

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

}  // namespace snn::net
