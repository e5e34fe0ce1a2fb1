// Ranvier's dialect, but for its layers.
#include <fmt/format.h>

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/names.hpp"
#include "layers/registry.hpp"
#include "losses/registry.hpp"
#include "neurons/catalog.hpp"

namespace snn::yaml {
namespace {

constexpr double usual_initial_rate = 0.02;
/// The weights of SLAYER's two models are tens to thousands of times those of the others.
constexpr double small_learning_rate = 0.001;

void check_version(const Value& version) {
  if (!version || version.integer(1) <= dialect_version) return;
  version.fail(fmt::format("the config has version {}, but this Ranvier reads up to version {}",
                           version.integer(1), dialect_version),
               "Update Ranvier.");
}

Dynamics last_dynamics(const NetworkSpec& network) {
  NeuronSpec last = network.neuron;
  for (const LayerSpec& layer : network.layers) {
    if (has_neurons(layer.type)) last = layer.neuron.value_or(network.neuron);
  }
  return derive_dynamics(last, {1.0, 1});
}

LossSpec read_loss(const Value& map, const NetworkSpec& network) {
  constexpr std::array<Synonym, 6> synonyms{{{"mode", "confidence"},
                                             {"time_constant", "tau_ms"},
                                             {"filter_order", "order"},
                                             {"tgtSpikeCount", "true_count"},
                                             {"tgtSpikeRegion", "start_ms"},
                                             {"probSlidingWin", "window_ms"}}};
  map.allow({"type", "start_ms", "stop_ms", "true_count", "false_count", "window_ms", "true_rate",
             "false_rate", "moving_window_ms", "confidence", "over_time", "logit_scale", "tau_ms",
             "length_ms", "order", "true_ms", "false_ms", "reduction"},
            synonyms);
  LossSpec loss;
  map["type"].read(loss.type, loss_names());
  read_region(map["start_ms"], map["stop_ms"], loss);
  map["true_count"].read(loss.true_count, not_negative);
  map["false_count"].read(loss.false_count, not_negative);
  map["window_ms"].read(loss.window_ms, positive);
  map["true_rate"].read(loss.true_rate, any_number);
  map["false_rate"].read(loss.false_rate, any_number);
  map["moving_window_ms"].read(loss.moving_window_ms, not_negative);
  // Shares of a sum mean nothing for outputs that may be negative.
  if (loss.type == LossType::spike_max && !last_dynamics(network).fires())
    loss.confidence = Confidence::softmax;
  map["confidence"].read(loss.confidence, confidence_names);
  map["over_time"].read(loss.over_time, statistic_names);
  map["logit_scale"].read(loss.logit_scale, positive);
  map["tau_ms"].read(loss.tau_ms, positive);
  map["length_ms"].read(loss.length_ms, positive);
  if (const Value order = map["order"]) loss.order = order.integer(1, 16);
  map["true_ms"].read(loss.true_ms, not_negative);
  map["false_ms"].read(loss.false_ms, not_negative);
  map["reduction"].read(loss.reduction, reduction_names);
  return loss;
}

/// Names become parts of HDF5 paths and CSV headers.
void check_layer_names(const std::vector<Value>& layers, const NetworkSpec& network) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  std::map<std::string, std::size_t> owners;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::string name = layer_name(network, i);
    const Value written = layers[i]["name"];
    if (name.find_first_not_of(allowed) != std::string::npos) {
      written.reject("a name of ASCII letters, digits, _ and -");
    }
    const auto [owner, is_new] = owners.emplace(name, i);
    if (is_new) continue;
    const Value earlier = layers[owner->second]["name"];
    (written ? culprit(written, earlier) : earlier)
        .fail(fmt::format("layers[{}] and layers[{}] are both named {}", owner->second, i,
                          excerpt(name)),
              "Rename one. A layer without a name is called by its type and its position from 1.");
  }
}

}  // namespace

Config read_ranvier(const Value& root, const Folders& folders) {
  // A newer file probably has unknown keys too, and the version is what explains them.
  check_version(root["version"]);
  root.allow(
      {"version", "input", "neuron", "weight_bits", "layers", "data", "training", "target", "out"});
  Config config;
  config.network.input = read_input(root["input"]);
  config.input_keys = root["input"].keys();
  config.network.neuron = read_neuron(root["neuron"], {}, Dialect::ranvier);
  if (const Value bits = root["weight_bits"]) config.network.weight_bits = bits.integer(0, 8);
  config.network.layers = read_layers(root["layers"], config.network);
  config.data = read_data(root["data"], folders);
  config.training.initial_rate = usual_initial_rate;
  if (neuron_model(config.network.neuron.model).slayer_name.empty()) {
    config.training.optimizer.learning_rate = small_learning_rate;
  }
  read_training(root["training"], {"loss"}, config.training);
  config.training.loss = read_loss(root["training"]["loss"], config.network);
  if (const Value target = root["target"])
    config.target = static_cast<Target>(target.choice(target_names));
  config.out = folders.resolve(root["out"]);
  return config;
}

void check_ranvier(const Value& root, const Config& config, const Folders& folders) {
  check_layer_names(root["layers"].items(), config.network);
  check_data(root["data"], config.data, folders);
  // A stored config, which has a version, has run as it is. review_config() warns of it.
  const LossSpec& loss = config.training.loss;
  const Value rate = root["training"]["loss"]["true_rate"];
  if (loss.type == LossType::spike_rate && loss.true_rate > 1 &&
      last_dynamics(config.network).output == Output::spikes &&
      (rate.from_override() || !root["version"])) {
    rate.reject("spikes for each step, at most 1",
                "For a rate in Hz, multiply it by dt_ms / 1000.");
  }
}

}  // namespace snn::yaml
