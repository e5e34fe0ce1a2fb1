// `layers:` of Ranvier's dialect.
#include <algorithm>
#include <array>

#include "core/layer_keys.hpp"
#include "core/spec.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/names.hpp"
#include "layers/registry.hpp"

namespace snn::yaml {
namespace {

constexpr std::array<Synonym, 12> synonyms{{{"inputs", "from"},
                                            {"num_winners", "winners"},
                                            {"bits", "weight_bits"},
                                            {"dim", "size"},
                                            {"neurons", "size"},
                                            {"channels", "size"},
                                            {"size", "channels"},
                                            {"filters", "channels"},
                                            {"size", "kernel"},
                                            {"p", "probability"},
                                            {"wScale", "weight_scale"},
                                            {"maxDelay", "delay"}}};

std::vector<double> read_times(const Value& value) {
  if (!value) return {};
  if (!value.is_list()) return {value.number(not_negative)};
  std::vector<double> times_ms;
  for (const Value& item : value.items()) times_ms.push_back(item.number(not_negative));
  return times_ms;
}

std::optional<DelaySpec> read_delay(const Value& value) {
  if (!value) return std::nullopt;
  DelaySpec delay;
  if (const auto wanted = value.as_truth_word()) {
    return *wanted ? std::optional(delay) : std::nullopt;
  }
  if (value.is_map()) {
    value.allow({"learn", "max_ms", "initial_ms"});
    value["learn"].read(delay.learn);
    delay.initial_ms = read_times(value["initial_ms"]);
  } else {
    delay.learn = false;
    delay.initial_ms = {value.number(
        {0, largest_number, "true, false, a time in ms or {learn, max_ms, initial_ms}"})};
  }
  // The default limit must not cut short a delay that was asked for.
  for (const double ms : delay.initial_ms) delay.max_ms = std::max(delay.max_ms, ms);
  if (value.is_map()) value["max_ms"].read(delay.max_ms, not_negative);
  return delay;
}

std::optional<SynapticDelaySpec> read_synaptic_delay(const Value& value) {
  SynapticDelaySpec delay;
  if (!value || value.as_truth_word() == false) return std::nullopt;
  if (value.as_truth_word()) return delay;
  if (!value.is_map()) value.reject("true, false or {max_ms, learning_rate, width_ms}");
  value.allow({"max_ms", "learning_rate", "width_ms"});
  value["max_ms"].read(delay.max_ms, positive);
  value["learning_rate"].read(delay.learning_rate, positive);
  value["width_ms"].read(delay.width_ms, not_negative);
  return delay;
}

std::optional<double> read_bias(const Value& value) {
  if (!value) return std::nullopt;
  if (const auto wanted = value.as_truth_word()) return *wanted ? std::optional(0.0) : std::nullopt;
  return value.number(any_number);
}

std::vector<std::string> read_names(const Value& value) {
  if (!value) return {};
  if (!value.is_list()) return {value.text("a layer's name, or a list of them")};
  std::vector<std::string> names;
  for (const Value& item : value.items()) names.push_back(item.text("a layer's name"));
  return names;
}

LayerType read_type(const Value& map) {
  if (!map.is_map()) map.reject("a layer such as {type: dense, size: 10}");
  if (map["type"]) return static_cast<LayerType>(map["type"].choice(layer_type_names()));

  // The key may be there but misspelt, which is the better thing to report.
  Keys keys;
  for (std::size_t type = 0; type < layer_type_names().size(); ++type) {
    const LayerKeys of_type(static_cast<LayerType>(type));
    for (const std::string_view key : of_type.all()) {
      if (std::ranges::find(keys, key) == keys.end()) keys.push_back(key);
    }
  }
  map.allow(keys, synonyms);
  map["type"].reject("one of " + join(layer_type_names()));
}

LayerSpec read_layer(const Value& map, const NetworkSpec& network) {
  LayerSpec layer{.type = read_type(map), .origin = map.origin()};
  const Value type = map["type"];
  const LayerKeys keys(layer.type);
  map.allow(keys.all(), synonyms, &type);

  if (const Value name = map["name"]) layer.name = name.text("a name");
  if (!keys.size_key().empty()) layer.size = map[keys.size_key()].integer(1);
  if (keys.has("kernel")) layer.kernel = read_extent(map["kernel"], 1, network.input.shape);
  if (keys.has("probability")) layer.probability = map["probability"].number(below_one);
  if (keys.has("length_ms")) layer.length_ms = map["length_ms"].number(positive);
  read_window(map, network.input.shape, layer);
  map["weight_scale"].read(layer.weight_scale, not_negative);
  map["weight"].read(layer.weight, any_number);
  map["weight_norm"].read(layer.weight_norm);
  map["frozen"].read(layer.frozen);
  layer.from = read_names(map["from"]);
  if (const Value bits = map["weight_bits"]) layer.weight_bits = bits.integer(0, 8);
  map["norm"].read(layer.norm, norm_names);
  layer.synaptic_delay = read_synaptic_delay(map["synaptic_delay"]);
  map["recurrent_weight_scale"].read(layer.recurrent_weight_scale, not_negative);
  layer.bias = read_bias(map["bias"]);
  map["whole_current"].read(layer.whole_current);
  if (keys.has("shape")) layer.shape = read_shape(map["shape"]);
  if (keys.has("winners")) layer.winners = map["winners"].integer(1, layer.size);
  map["self_excitation"].read(layer.self_excitation, share);
  if (const Value neuron = map["neuron"]) {
    layer.neuron = read_neuron(neuron, network.neuron, Dialect::ranvier);
  }

  const Value delay = map["delay"];
  layer.delay = read_delay(delay);
  if (layer.type == LayerType::delay && !layer.delay) {
    if (delay) delay.fail("a layer of type delay cannot be without delays", "Remove the layer.");
    layer.delay.emplace();
  }
  return layer;
}

}  // namespace

std::vector<LayerSpec> read_layers(const Value& list, const NetworkSpec& network) {
  if (!list.is_list() || list.items().empty()) {
    list.reject("a list of layers such as [{type: dense, size: 10}]");
  }
  std::vector<LayerSpec> layers;
  for (const Value& item : list.items()) layers.push_back(read_layer(item, network));
  return layers;
}

}  // namespace snn::yaml
