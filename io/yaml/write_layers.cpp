// `neuron:` and `layers:` of Ranvier's dialect.
#include "core/layer_keys.hpp"
#include "core/spec.hpp"
#include "io/yaml/entries.hpp"
#include "io/yaml/names.hpp"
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
  std::string from;
  for (const std::string& name : layer.from)
    from.append(from.empty() ? "" : ", ").append(in_quotes(name));
  if (!from.empty()) add("from", "[" + from + "]");
  add(keys.size_key(), layer.size);
  add("kernel", pair_of(layer.kernel));
  if (layer.stride) add("stride", pair_of(*layer.stride));
  add("padding", pair_of(layer.padding));
  add("dilation", pair_of(layer.dilation));
  add("groups", layer.groups);
  if (layer.weight_scale) add("weight_scale", *layer.weight_scale);
  if (layer.weight) add("weight", *layer.weight);
  add("weight_norm", layer.weight_norm);
  if (layer.weight_bits) add("weight_bits", *layer.weight_bits);
  if (layer.norm != Norm::none) add("norm", name_in(norm_names, layer.norm));
  if (layer.recurrent_weight_scale) add("recurrent_weight_scale", *layer.recurrent_weight_scale);
  if (layer.bias) add("bias", *layer.bias);
  if (layer.whole_current) add("whole_current", true);
  add("shape",
      fmt::format("[{}, {}, {}]", layer.shape.channels, layer.shape.height, layer.shape.width));
  add("winners", layer.winners);
  add("self_excitation", layer.self_excitation);
  if (layer.synaptic_delay && keys.has("synaptic_delay")) {
    Entries delay;
    delay.add("max_ms", layer.synaptic_delay->max_ms);
    delay.add("learning_rate", layer.synaptic_delay->learning_rate);
    if (layer.synaptic_delay->width_ms) delay.add("width_ms", *layer.synaptic_delay->width_ms);
    map.nest("synaptic_delay", delay);
  }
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
  for (const auto& [key, value] : whole.values) {
    if (whole.upper_values.contains(key)) {
      map.add(key, fmt::format("[{}, {}]", Entries::number(value),
                               Entries::number(whole.upper_values.at(key))));
    } else {
      map.add(key, value);
    }
  }
  for (const auto& [key, word] : whole.options) map.add(key, word);
  return map;
}

Entries write_layers(const std::vector<LayerSpec>& layers) {
  Entries list;
  for (const LayerSpec& layer : layers) list.add_item(write_layer(layer));
  return list;
}

}  // namespace snn::yaml
