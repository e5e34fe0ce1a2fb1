#include "snn/review.hpp"

#include <fmt/format.h>

#include "deploy/exchange/export_plan.hpp"
#include "graph/transfer.hpp"
#include "io/settings/checks.hpp"
#include "layers/lower.hpp"
#include "layers/pruning.hpp"
#include "layers/registry.hpp"
#include "neurons/catalog.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Warnings = std::vector<std::string>;

/// Moves what is learned to where training may take it: delays to their limit, and biases and
/// per-channel values apart.
void spread_out(const NetworkSpec& network, Parameters& parameters) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const LayerSpec& layer = network.layers[i];
    const std::string prefix = layer_name(network, i) + "/";
    for (auto& [name, array] : parameters) {
      if (layer.frozen || !name.starts_with(prefix)) continue;
      float& first = array.values.front();
      if (name == prefix + "delay" && layer.delay && layer.delay->learn)
        first = static_cast<float>(layer.delay->max_ms);
      if (name.ends_with("bias") || name.ends_with("mean") || name.ends_with("threshold"))
        first += 1;
    }
  }
}

/// Training may make any weight other than 0, unless pruning removes it. Which weights those are is
/// not yet known, but their number is.
void connect_fully(const Config& config, Parameters& parameters) {
  const Graph graph = lower(config.network);
  const std::vector<float> flat = pack_parameters(graph, parameters);
  PruningMasks masks(config, graph, std::vector<float>(flat.size(), 1));
  masks.advance(flat, 1);
  const Parameters kept = unpack_parameters(graph, masks.values());
  for (auto& [name, array] : parameters) {
    if (!name.ends_with("weight")) continue;
    array = kept.at(name);
    // Only the export can count the zeros of a model that the run starts from.
    if (config.training.pruning.keep_zeros) std::ranges::fill(array.values, 0.0F);
  }
}

void check_target(const Config& config, Target target, Warnings& warnings) {
  if (const InputSpec& input = config.network.input;
      target == Target::speck && !input.takes_numbers() && !input.sum_events) {
    throw InputError(
        "Speck takes each event, and this input merges those of a step.\n  Set input.bins to sum.");
  }
  Model model{config.network, initial_parameters(config.network)};
  spread_out(model.network, model.parameters);
  if (target == Target::xylo) connect_fully(config, model.parameters);
  exchange::Prospect result = exchange::prospect(model, target);
  result.findings.advise("Change these layers, or remove \"target\" from the config.");
  result.findings.refuse(exchange::cannot_hold(target));
  if (result.flag.empty()) return;
  warnings.push_back(fmt::format(
      "the target cannot hold this network exactly; its export will need {}.", result.flag));
}

void check_output(const LossSpec& loss, const NeuronSpec& neuron, int steps, Warnings& warnings) {
  const Output output = derive_dynamics(neuron, {1.0, 1}).output;
  if (loss.type == LossType::spike_rate && output == Output::spikes && loss.true_rate > 1) {
    warnings.push_back(fmt::format(
        "a true_rate of {:g} is out of reach: it is in spikes for each step, so at most 1.",
        loss.true_rate));
  }
  if (loss.type == LossType::num_spikes && output == Output::spikes && loss.true_count > steps) {
    warnings.push_back(fmt::format(
        "a true_count of {:g} is out of reach in {} steps. Lower training.loss.true_count.",
        static_cast<double>(loss.true_count), steps));
  }
  if (loss.type == LossType::spike_max && loss.confidence == Confidence::probability &&
      (output == Output::voltage || output == Output::current)) {
    warnings.push_back(fmt::format(
        "spike_max learns nothing from negative outputs, which {} sends. Use \"confidence: "
        "softmax\", or cross_entropy.",
        neuron.model));
  }
}

}  // namespace

std::vector<std::string> review_config(const Config& config) {
  check_settings(config);
  Warnings warnings = config.warnings;
  if (config.target) check_target(config, *config.target, warnings);
  check_output(config.training.loss, output_neuron(config.network), config.network.input.steps,
               warnings);
  if (const double warmup = config.training.schedule.warmup_epochs.value_or(0);
      warmup > config.training.epochs) {
    warnings.push_back(fmt::format(
        "the run ends within its warm-up of {:g} epochs, so the learning rate never reaches the "
        "optimizer's. Lower training.schedule.warmup_epochs.",
        warmup));
  }
  if (const int stop = PruningSchedule(config.training).stop; stop > config.training.epochs) {
    warnings.push_back(
        fmt::format("the run ends before epoch {}, so pruning does not reach its goal. Lower "
                    "training.pruning.start_epoch or stop_epoch.",
                    stop));
  }
  for (const IdleSetting& setting : idle_preprocessing(config))
    warnings.push_back(fmt::format("{}. {}", setting.text(), setting.remedy));
  return warnings;
}

}  // namespace snn
