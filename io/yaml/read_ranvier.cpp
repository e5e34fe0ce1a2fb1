// Ranvier's dialect: the shorthands and the rules between keys that the field tables do not hold.
#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <utility>

#include "core/exchange_names.hpp"
#include "io/settings/checks.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/parse.hpp"
#include "neurons/catalog.hpp"

namespace snn::yaml {
namespace {

void check_version(const Value& version) {
  if (!version || version.integer(integers(1)) <= dialect_version) return;
  version.fail(fmt::format("the config has version {}, but this Ranvier reads up to version {}",
                           version.integer(integers(1)), dialect_version),
               "Update Ranvier.");
}

/// Beside the forms of its table, a delay may be one fixed time.
void read_delay(const Value& value, const ConfigField& field, std::optional<DelaySpec>& delay) {
  if (value && !value.is_map() && !value.as_truth_word()) {
    constexpr Range forms{0, largest_number,
                          "true, false, a time in ms or {learn, max_ms, initial_ms}"};
    delay = DelaySpec{.learn = false, .initial_ms = {value.number(forms)}};
  } else {
    read_field(value, field);
  }
  if (!delay || value.entry("max_ms")) return;
  // The default limit must not cut short a delay that was asked for.
  for (const double ms : delay->initial_ms) delay->max_ms = std::max(delay->max_ms, ms);
}

LayerSpec read_layer(const Value& map, const NetworkSpec& network) {
  if (!map.is_map()) map.reject("a layer such as {type: dense, size: 10}");
  LayerSpec layer{.origin = map.origin()};
  const Value type = map["type"];
  // The type may be there but misspelt, which is the better thing to report.
  if (!type) allow_fields(map, fields(layer));
  read_field(type, *find_field(own_fields(layer), "type"));

  Fields table = own_fields(layer);
  allow_fields(map, table, &type);
  const ConfigField delay = take_field(table, "delay");
  read_fields(map, table, network);
  read_delay(map["delay"], delay, layer.delay);
  return layer;
}

DataSpec read_data(const Value& map, const Folders& folders) {
  DataSpec data;
  read_fields(map, fields(data));
  if (!map["slice"]) data.slice = data.slice_stride_ms > 0;
  const bool has_files = map["path"] || map["train"] || map["validation"] || map["test"];
  data.path = has_files ? folders.data_folder(map["path"]) : folders.data;
  if (data.path.empty() && !data.name.empty() && !data.generate)
    data.path = folders.config / data.name;
  return data;
}

void check_data(const Value& map, const DataSpec& data, const Folders& folders) {
  if (const Value generate = map["generate"]) {
    if (!folders.data.empty()) {
      generate.fail(fmt::format("--data {} does not apply: this config generates its data",
                                folders.data.string()),
                    R"(Leave --data out, or replace "generate" by "train" and "test".)");
    }
    for (const std::string_view key : {"path", "train", "validation", "test", "images"}) {
      if (!map[key]) continue;
      culprit(map[key], generate)
          .fail(fmt::format(R"("generate" and "{}" are both given)", key),
                "Data is either generated or read from files.");
    }
  }
  check_validation(map["validation"], map["validation_fraction"], data);
}

void check_layer_names(const std::vector<Value>& layers, const NetworkSpec& network) {
  std::map<std::string, std::size_t> owners;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const std::string name = layer_name(network, i);
    const Value written = layers[i]["name"];
    if (written) check_name(written);
    const auto [owner, is_new] = owners.emplace(name, i);
    if (is_new) continue;
    const Value earlier = layers[owner->second]["name"];
    (written ? culprit(written, earlier) : earlier)
        .fail(fmt::format("{} and {} are both named {}", layers[owner->second].path(),
                          layers[i].path(), excerpt(name)),
              "Rename one. A layer without a name is called by its type and its position from 1.");
  }
}

}  // namespace

InputSpec read_input(const Value& map) {
  if (const Value binning = map.entry("binning");
      binning && lower_case(binning.text("floor or round")) == "sum") {
    binning.reject("floor or round", "To count the events of a step, write \"bins: sum\".");
  }
  NetworkSpec network;
  InputSpec& input = network.input;
  Fields table = fields(input);
  const ConfigField length = take_field(table, "steps");
  take_field(table, "columns");
  read_fields(map, table, network);
  if (input.kind == InputKind::sound && !map["dt_ms"]) input.dt_ms = sound_dt_ms;
  if (const Value columns = map["columns"]) {
    for (const Value& part : columns.as_list())
      input.read.columns += part.text("letters such as xypt");
  }
  if (map["crop"] && !map["crop"]["height"] && input.shape.height > 1)
    map["crop"]["height"].reject("the rows to keep, as the input has more than one");

  // A --set of either length replaces the other one in the file.
  const Value steps = map["steps"];
  const Value duration = map["duration_ms"];
  if (!steps && !duration)
    steps.fail("missing; give the length of a sample as steps or duration_ms");
  if (steps && duration && steps.from_override() == duration.from_override()) {
    duration.fail("steps is given too", "Keep one of steps and duration_ms.");
  }
  if (duration && (!steps || duration.from_override())) {
    input.steps = read_steps(duration, map["dt_ms"], input.dt_ms);
  } else {
    read_field(steps, length);
  }
  return input;
}

void check_root(const Value& root) {
  // A newer file probably has unknown keys too, and the version is what explains them.
  check_version(root["version"]);
  root.allow({"version", "input", "neuron", "weight_bits", "parameters", "blocks", "layers", "data",
              "training", "target", "out"});
}

void require_layers(const Value& layers) {
  if (!layers.is_list() || layers.node().children.empty())
    layers.reject("a list of layers such as [{type: dense, size: 10}]");
}

const std::string& check_name(const Value& name) {
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const std::string& text = name.text("a name");
  if (text.find_first_not_of(allowed) != std::string::npos)
    name.reject("a name of ASCII letters, digits, _ and -");
  return text;
}

Config read_ranvier(const Value& root, const Folders& folders) {
  check_root(root);
  Config config;
  NetworkSpec& network = config.network;
  network.input = read_input(root["input"]);
  config.input_keys = root["input"].keys();
  if (const Value steps = root["input"]["steps"]; steps && steps.from_override())
    std::erase(config.input_keys, "duration_ms");
  network.neuron = read_neuron(root["neuron"], {}, Dialect::ranvier);
  if (const Value bits = root["weight_bits"]) network.weight_bits = bits.integer(integers(0, 8));
  const Value layers = root["layers"];
  require_layers(layers);
  for (const Value& item : layers.items()) network.layers.push_back(read_layer(item, network));
  config.data = read_data(root["data"], folders);
  const Value loss = root["training"]["loss"];
  config.default_loss = !loss["type"];
  choose_default_loss(config);
  read_training(root["training"], fields(config.training), config.training);
  if (loss["true_count"] || loss["false_count"]) config.default_loss = false;
  if (const Value target = root["target"])
    config.target = static_cast<Target>(target.choice(target_names));
  config.out = folders.resolve(root["out"]);
  return with_defaults(std::move(config));
}

void check_ranvier(const Value& root, const Config& config, const Folders& folders) {
  check_layer_names(root["layers"].items(), config.network);
  check_data(root["data"], config.data, folders);
  // A stored config, which has a version, has run as it is. review_config() warns of it.
  LossSpec loss = config.training.loss;
  const Value rate = root["training"]["loss"]["true_rate"];
  if (loss.true_rate > 1 && find_field(loss_fields(loss), "true_rate") != nullptr &&
      derive_dynamics(output_neuron(config.network), {1.0, 1}).output == Output::spikes &&
      (rate.from_override() || !root["version"])) {
    rate.reject("spikes for each step, at most 1",
                "For a rate in Hz, multiply it by dt_ms / 1000.");
  }
}

}  // namespace snn::yaml
