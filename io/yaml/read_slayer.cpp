// SLAYER's dialect, with the defaults of SLAYER's examples.
#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <string>
#include <utility>

#include "core/spec.hpp"
#include "io/yaml/dialects.hpp"
#include "layers/registry.hpp"
#include "neurons/catalog.hpp"

namespace snn::yaml {
namespace {

/// Reads a key that has another name or place in this dialect. `key` is Ranvier's.
template <class Spec>
void read_as(const Value& value, Spec& spec, std::string_view key,
             const NetworkSpec& network = {}) {
  if (value) read_field(value, *find_field(fields(spec), key), network);
}

/// A `dim` taken apart: "16c5" has the pattern "#c#" and the numbers 16 and 5.
struct Dim {
  std::string pattern;
  std::vector<int> numbers;
};

Dim read_dim(const Value& value, std::string_view expected) {
  const std::string text = lower_case(value.text(expected));
  Dim dim;
  const char* end = text.data() + text.size();
  for (const char* at = text.data(); at != end;) {
    if (*at == '#') value.reject(expected);
    if (*at < '0' || *at > '9') {
      if (*at != ' ') dim.pattern += *at;
      ++at;
      continue;
    }
    int number = 0;  // Stays 0 if the digits overflow.
    at = std::from_chars(at, end, number).ptr;
    if (number < 1 || number > largest_count) value.reject("sizes from 1 to 2^30");
    dim.pattern += '#';
    dim.numbers.push_back(number);
  }
  return dim;
}

constexpr std::string_view layer_forms =
    "512 (dense), 16c5 (convolution), 2a (pooling) or 10avg (average)";

LayerType type_of(const Dim& dim, const Value& written) {
  if (dim.pattern == "#") return LayerType::dense;
  if (dim.pattern == "#c#" || dim.pattern == "#c#z") return LayerType::conv;
  if (dim.pattern == "#a") return LayerType::pool;
  if (dim.pattern == "#avg") return LayerType::average;
  written.reject(layer_forms);
}

constexpr std::array<std::string_view, 4> window_keys{"stride", "padding", "dilation", "groups"};

Keys slayer_keys(LayerType type) {
  Keys keys{"dim", "neuron"};
  if (type == LayerType::dense || type == LayerType::conv) {
    keys.insert(keys.end(), {"wScale", "delay", "maxDelay"});
  }
  if (type == LayerType::conv) keys.insert(keys.end(), window_keys.begin(), window_keys.end());
  return keys;
}

constexpr std::array<Synonym, 3> layer_synonyms{
    {{"size", "dim"}, {"type", "dim"}, {"weight_scale", "wScale"}}};

/// An entry's `dim`. If there is none, a misspelt key is the better thing to report.
Value dim_of(const Value& entry) {
  if (!entry.is_map()) entry.reject("an entry such as {dim: 512}");
  if (!entry["dim"]) entry.strict().allow(slayer_keys(LayerType::conv), layer_synonyms);
  return entry["dim"];
}

Shape read_input_shape(const Value& entry, const Value& next_entry) {
  constexpr std::string_view expected = "the input as N, WxH or WxHxC, such as 34x34x2";
  const Value written = dim_of(entry);
  const Dim dim = read_dim(written, expected);
  const std::vector<int>& n = dim.numbers;
  if (dim.pattern == "#x#x#") return checked_shape(written, {n[2], n[1], n[0]});
  if (dim.pattern == "#x#") return checked_shape(written, {1, n[1], n[0]});
  if (dim.pattern != "#") written.reject(expected);
  const Value next = dim_of(next_entry);
  const LayerType next_type = type_of(read_dim(next, layer_forms), next);
  const bool slides = next_type == LayerType::conv || next_type == LayerType::pool;
  return slides ? Shape{1, 1, n[0]} : Shape{n[0], 1, 1};
}

void read_synapses(const Value& entry, LayerSpec& layer) {
  read_as(entry["wScale"], layer, "weight_scale");
  DelaySpec delay;
  const Value longest = entry["maxDelay"];
  read_as(longest, delay, "max_ms");
  if (entry["delay"] && entry["delay"].flag()) {
    layer.delay = delay;
  } else if (longest.from_override()) {
    longest.fail("this has no effect: the layer has no delays", "Set its \"delay\" to true.");
  } else if (longest && !entry["delay"]) {
    longest.ignore();
  }
}

LayerSpec read_slayer_layer(const Value& entry, const NetworkSpec& network) {
  const Value written = dim_of(entry);
  const Dim dim = read_dim(written, layer_forms);
  LayerSpec layer{.type = type_of(dim, written), .origin = entry.origin()};
  entry.allow(slayer_keys(layer.type), layer_synonyms, &written);

  const Shape& input = network.input.shape;
  if (layer.type != LayerType::pool) layer.size = dim.numbers.front();
  if (layer.type == LayerType::pool || layer.type == LayerType::conv) {
    const int kernel = dim.numbers.back();
    if (kernel > max_extent) written.reject("a kernel of at most " + std::to_string(max_extent));
    layer.kernel = spread(kernel, 1, input);
    if (layer.type == LayerType::conv) layer.padding = spread(kernel / 2, 0, input);
  }
  if (layer.type == LayerType::conv) {
    for (const std::string_view key : window_keys) read_as(entry[key], layer, key, network);
  }
  if (layer.type == LayerType::dense || layer.type == LayerType::conv) read_synapses(entry, layer);

  NeuronSpec neuron = read_neuron(entry["neuron"], network.neuron, Dialect::slayer);
  if (entry["neuron"] && has_neurons(layer.type)) layer.neuron = std::move(neuron);
  return layer;
}

void read_network(const Value& list, NetworkSpec& network) {
  if (!list) {
    list.fail("missing; the file does not describe a network (SLAYER's examples do that in Python)",
              "Add the layers, input first, or give them on the command line: "
              "--set 'layer=[{dim: 34x34x2}, {dim: 512}, {dim: 10}]'");
  }
  const std::vector<Value> entries = list.items();
  if (entries.size() < 2) list.reject("the input and at least one layer");
  network.input.shape = read_input_shape(entries[0], entries[1]);
  entries[0].allow({"dim", "neuron"});
  // Any entry may name a neuron. The input has none, so this one is only checked.
  read_neuron(entries[0]["neuron"], network.neuron, Dialect::slayer);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    network.layers.push_back(read_slayer_layer(entries[i], network));
  }
}

LossSpec read_error(const Value& map) {
  constexpr std::array<std::string_view, 3> names{"SpikeTime", "NumSpikes", "ProbSpikes"};
  constexpr std::array<Synonym, 4> synonyms{{{"tgtSpikeRate", "tgtSpikeCount"},
                                             {"true_count", "tgtSpikeCount"},
                                             {"start_ms", "tgtSpikeRegion"},
                                             {"window_ms", "probSlidingWin"}}};
  map.allow({"type", "tgtSpikeRegion", "tgtSpikeCount", "probSlidingWin"}, synonyms);
  LossSpec loss;
  read_field(map["type"], {"type", choice(&loss.type, names)});
  read_as(map["probSlidingWin"], loss, "window_ms");
  const Value region = map["tgtSpikeRegion"];
  region.allow({"start", "stop"});
  read_as(region["start"], loss, "start_ms");
  read_as(region["stop"], loss, "stop_ms");
  const Value counts = map["tgtSpikeCount"];
  counts.allow({"true", "false"});
  read_as(counts["true"], loss, "true_count");
  read_as(counts["false"], loss, "false_count");
  return loss;
}

DataSpec read_data(const Value& training, LossType loss, const Folders& folders) {
  const Value paths = training["path"];
  paths.allow({"in", "train", "validation", "test", "out"});
  const auto list = [&](std::string_view key) {
    const std::filesystem::path path = folders.resolve(paths[key]);
    const bool moved = !path.empty() && !folders.data.empty();
    return SplitSpec{.source = moved ? folders.data / path.filename() : path};
  };
  DataSpec data{.path = folders.data_folder(paths["in"]),
                .train = list("train"),
                .validation = list("validation"),
                .test = list("test")};
  read_as(training["validation_fraction"], data, "validation_fraction");
  check_validation(paths["validation"], training["validation_fraction"], data);

  // SLAYER's Oxford example names its one pair of files in Python.
  if (loss == LossType::spike_time && !paths["train"] && !paths["validation"] && !paths["test"]) {
    data.train.samples.push_back({.input = "input.bs1", .target = "output.bs1"});
  }
  return data;
}

}  // namespace

void remove_foreign_keys(Node& root, std::vector<std::string>& ignored) {
  const auto training = std::ranges::find(root.children, "training", &Node::key);
  if (training == root.children.end() || training->kind != Node::Kind::map) return;
  std::erase_if(training->children, [&](const Node& entry) {
    if (entry.key == "error" || entry.key == "path" || entry.kind == Node::Kind::null) return false;
    const ConfigField* field = find_field(default_fields<TrainingSpec>(), entry.key);
    const bool is_map = field != nullptr && std::holds_alternative<NestedSpec>(field->member);
    if (entry.kind == (is_map ? Node::Kind::map : Node::Kind::scalar)) return false;
    ignored.push_back("training." + entry.key);
    return true;
  });
}

Config read_slayer(const Value& root, const Folders& folders) {
  // A section that is missing is most likely among the unknown keys, misspelt.
  (root["simulation"] ? root : root.strict()).allow({"simulation", "neuron", "layer", "training"});
  Config config;
  NetworkSpec& network = config.network;

  const Value simulation = root["simulation"];
  constexpr std::array<Synonym, 3> synonyms{
      {{"dt_ms", "Ts"}, {"duration_ms", "tSample"}, {"batch", "nSample"}}};
  simulation.allow({"Ts", "tSample", "nSample"}, synonyms);
  network.input.binning = Binning::round;
  config.input_keys = {"binning", "dt_ms"};
  network.input.dt_ms =
      simulation["Ts"].number(find_field(default_fields<InputSpec>(), "dt_ms")->range);
  network.input.steps = read_steps(simulation["tSample"], simulation["Ts"], network.input.dt_ms);
  network.neuron = read_neuron(root["neuron"], {}, Dialect::slayer);

  const Value training = root["training"];
  OptimizerSpec& optimizer = config.training.optimizer;
  optimizer.type =
      default_dynamics(network.neuron.model).integer ? OptimizerType::nadam : OptimizerType::adam;
  optimizer.learning_rate = 0.01;
  optimizer.amsgrad = true;
  config.training.gradient_kernel = GradientKernel::exact;
  config.training.initial_rate = 0;
  Fields table = fields(config.training);
  std::erase_if(table, [](const ConfigField& field) { return field.key == "loss"; });
  table.insert(table.begin(), {ConfigField("error", {}).also({"loss"}), ConfigField("path", {}),
                               ConfigField("validation_fraction", {})});
  read_as(simulation["nSample"], config.training, "batch");
  read_training(training, std::move(table), config.training);
  if (simulation["nSample"].from_override() && !training["batch"].from_override())
    read_as(simulation["nSample"], config.training, "batch");
  config.training.loss = read_error(training["error"]);
  config.data = read_data(training, config.training.loss.type, folders);
  config.out = folders.resolve(training["path"]["out"]);

  read_network(root["layer"], network);
  return config;
}

}  // namespace snn::yaml
