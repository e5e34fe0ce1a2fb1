// `neuron:` and `layers:` of Ranvier's dialect.
#include "core/spec.hpp"
#include "io/yaml/entries.hpp"
#include "io/yaml/layer_keys.hpp"
#include "neurons/catalog.hpp"

namespace snn::yaml {
namespace {

std::string pair_of(const Extent& extent) {
  return fmt::format("[{}, {}]", extent.height, extent.width);
}

Entries write_delay(const DelaySpec& delay) {
  Entries map;
  map.add("learn", delay.learn);
  map.add("max_ms", delay.max_ms);
  std::string times;
  for (const double ms : delay.initial_ms) {
    times.append(times.empty() ? "" : ", ").append(Entries::number(ms));
  }
  if (!times.empty()) map.add("initial_ms", "[" + times + "]");
  return map;
}

Entries write_layer(const LayerSpec& layer) {
  const LayerKeys keys(layer.type);
  Entries map;
  const auto add = [&](std::string_view key, const auto& value) {
    if (keys.has(key)) map.add(key, value);
  };
  add("type", to_string(layer.type));
  if (!layer.name.empty()) add("name", in_quotes(layer.name));
  add(keys.size_key(), layer.size);
  add("kernel", pair_of(layer.kernel));
  if (layer.stride) add("stride", pair_of(*layer.stride));
  add("padding", pair_of(layer.padding));
  add("dilation", pair_of(layer.dilation));
  add("groups", layer.groups);
  if (layer.weight_scale) add("weight_scale", *layer.weight_scale);
  if (layer.weight) add("weight", *layer.weight);
  add("weight_norm", layer.weight_norm);
  add("probability", layer.probability);
  add("length_ms", layer.length_ms);
  if (layer.neuron && keys.has("neuron")) map.nest("neuron", write_neuron(*layer.neuron));
  if (layer.frozen) add("frozen", true);
  if (layer.delay) map.nest("delay", write_delay(*layer.delay));
  return map;
}

}  // namespace

Entries write_neuron(const NeuronSpec& neuron) {
  const NeuronSpec whole = complete(neuron);
  Entries map;
  map.add("model", whole.model);
  for (const auto& [key, value] : whole.values) map.add(key, value);
  return map;
}

Entries write_layers(const std::vector<LayerSpec>& layers) {
  Entries list;
  for (const LayerSpec& layer : layers) list.add_item(write_layer(layer));
  return list;
}

}  // namespace snn::yaml
