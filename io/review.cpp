#include "snn/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "core/spec.hpp"
#include "io/exchange/prospect.hpp"
#include "io/yaml/names.hpp"
#include "neurons/catalog.hpp"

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

void check_target(const NetworkSpec& network, Target target, Warnings& warnings) {
  Model model{network, initial_parameters(network)};
  spread_out(model.network, model.parameters);
  exchange::Prospect result = exchange::prospect(model, target);
  result.findings.advise("Change these layers, or remove \"target\" from the config.");
  result.findings.refuse(exchange::cannot_hold(target));
  if (result.flag.empty()) return;
  warnings.push_back(fmt::format(
      "the target cannot hold this network exactly; its export will need {}.", result.flag));
}

/// Configs are stored with every default written out, so only other values count as set.
void check_loss_keys(const LossSpec& loss, Warnings& warnings) {
  using enum LossType;
  const auto check = [&](std::string_view key, auto LossSpec::* member,
                         std::initializer_list<LossType> users) {
    if (loss.*member == LossSpec{}.*member || std::ranges::count(users, loss.type) > 0) return;
    warnings.push_back(fmt::format("the loss {} does not use {}, which is for {}.",
                                   yaml::loss_names[static_cast<int>(loss.type)], key,
                                   yaml::loss_names[static_cast<int>(*users.begin())]));
  };
  check("true_count", &LossSpec::true_count, {num_spikes});
  check("false_count", &LossSpec::false_count, {num_spikes});
  check("window_ms", &LossSpec::window_ms, {prob_spikes});
  check("true_rate", &LossSpec::true_rate, {spike_rate});
  check("false_rate", &LossSpec::false_rate, {spike_rate});
  check("moving_window_ms", &LossSpec::moving_window_ms, {spike_rate, spike_max});
  check("confidence", &LossSpec::confidence, {spike_max});
  check("over_time", &LossSpec::over_time, {cross_entropy});
  check("logit_scale", &LossSpec::logit_scale, {cross_entropy, spike_max});
  check("tau_ms", &LossSpec::tau_ms, {van_rossum});
  check("length_ms", &LossSpec::length_ms, {van_rossum});
  check("order", &LossSpec::order, {van_rossum});
  check("true_ms", &LossSpec::true_ms, {first_spike});
  check("false_ms", &LossSpec::false_ms, {first_spike});
}

void check_output(const LossSpec& loss, const NeuronSpec& neuron, Warnings& warnings) {
  const Output output = derive_dynamics(neuron, {1.0, 1}).output;
  if (loss.type == LossType::spike_rate && output == Output::spikes && loss.true_rate > 1) {
    warnings.push_back(fmt::format(
        "a true_rate of {:g} is out of reach: it is in spikes for each step, so at most 1.",
        loss.true_rate));
  }
  if (loss.type == LossType::spike_max && loss.confidence == Confidence::probability &&
      (output == Output::voltage || output == Output::current)) {
    warnings.push_back(fmt::format(
        "spike_max learns nothing from negative outputs, which {} sends. Use cross_entropy.",
        neuron.model));
  }
}

void check_neuron(const NeuronSpec& spec, Warnings& warnings) {
  const NeuronSpec neuron = complete(spec);
  const NeuronSpec usual = complete({.model = spec.model});
  const auto learns = [](const auto& option) {
    return option.first.starts_with("learn_") && option.second == "true";
  };
  if (std::ranges::any_of(neuron.options, learns)) return;
  const auto check = [&](const auto& own, const auto& defaults, const std::string& key) {
    const std::string warning =
        fmt::format("{} of the {} neurons has no effect without learn_decays or learn_threshold.",
                    key, spec.model);
    if (own.contains(key) && own.at(key) != defaults.at(key) &&
        std::ranges::count(warnings, warning) == 0) {
      warnings.push_back(warning);
    }
  };
  check(neuron.options, usual.options, "per_channel");
  check(neuron.values, usual.values, "learning_rate");
}

}  // namespace

std::vector<std::string> review_config(const Config& config) {
  Warnings warnings;
  if (config.target) check_target(config.network, *config.target, warnings);
  check_loss_keys(config.training.loss, warnings);
  NeuronSpec last = config.network.neuron;
  for (const LayerSpec& layer : config.network.layers) {
    if (!has_neurons(layer.type)) continue;
    last = layer.neuron.value_or(config.network.neuron);
    check_neuron(last, warnings);
  }
  check_output(config.training.loss, last, warnings);
  const AugmentSpec& augment = config.training.augment;
  if (config.network.input.shape.height == 1 && augment.flip_y + augment.rotate_degrees > 0) {
    warnings.emplace_back("flip_y and rotate_degrees have no effect on an input of one row.");
  }
  const InputSpec& input = config.network.input;
  if ((config.data.generate || config.data.images) &&
      (input.preprocess != Preprocessing{} || config.data.slice)) {
    warnings.emplace_back(
        "preprocessing and slices apply to recordings, not to images or generated data.");
  }
  return warnings;
}

}  // namespace snn
