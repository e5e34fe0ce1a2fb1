#include "core/type_fields.hpp"

namespace snn {
namespace {

// Keys that several types have.

ConfigField size_field(LayerSpec& layer, std::string_view key) {
  return ConfigField(key, &layer.size, integers(1)).required().lenient();
}

ConfigField size_field(LayerSpec& layer) {
  return size_field(layer, "size").also({"dim", "neurons", "channels"});
}

ConfigField shape_field(LayerSpec& layer) {
  return ConfigField("shape", &layer.shape).required().lenient();
}

ConfigField weight_field(LayerSpec& layer) { return {"weight", &layer.weight}; }

ConfigField bias_field(LayerSpec& layer) { return ConfigField("bias", &layer.bias).or_flag(); }

ConfigField norm_field(LayerSpec& layer) {
  return ConfigField("norm", choice(&layer.norm, {"none", "mean", "fixed_mean"})).sparse();
}

ConfigField neuron_field(LayerSpec& layer) {
  return ConfigField("neuron", &layer.neuron).lenient();
}

ConfigField synaptic_delay_field(LayerSpec& layer) {
  return ConfigField("synaptic_delay", nested(&layer.synaptic_delay)).or_flag();
}

/// `table`, and the keys of a sliding window.
Fields with_window(LayerSpec& layer, Fields table = {}) {
  table.insert(table.end(), {ConfigField("kernel", &layer.kernel, integers(1, max_extent))
                                 .required()
                                 .lenient()
                                 .also({"size"}),
                             {"stride", &layer.stride, integers(1, max_extent)},
                             {"padding", &layer.padding, integers(0, max_extent)},
                             {"dilation", &layer.dilation, integers(1, max_extent)}});
  return table;
}

/// `table`, and the keys of learned weights that feed neurons.
Fields with_weights(LayerSpec& layer, Fields table) {
  table.insert(table.end(),
               {ConfigField("weight_scale", &layer.weight_scale, not_negative).also({"wScale"}),
                {"weight_norm", &layer.weight_norm},
                ConfigField("weight_bits", &layer.weight_bits, integers(0, 8)).also({"bits"}),
                bias_field(layer),
                norm_field(layer),
                neuron_field(layer)});
  return table;
}

}  // namespace

Fields fields(DelaySpec& spec) {
  return {{"learn", &spec.learn},
          {"max_ms", &spec.max_ms, not_negative},
          {"initial_ms", &spec.initial_ms, not_negative}};
}

Fields fields(SynapticDelaySpec& spec) {
  return {{"max_ms", &spec.max_ms, positive},
          {"learning_rate", &spec.learning_rate, positive},
          {"width_ms", &spec.width_ms, not_negative}};
}

Fields layer_fields(LayerSpec& layer) {
  switch (layer.type) {
    case LayerType::dense:
      return with_weights(layer, {size_field(layer), synaptic_delay_field(layer)});
    case LayerType::recurrent:
      return with_weights(layer,
                          {size_field(layer),
                           {"recurrent_weight_scale", &layer.recurrent_weight_scale, not_negative},
                           synaptic_delay_field(layer)});
    case LayerType::kwta: {
      // The size is still 0 while the layer is being read.
      const Range winners = integers(1, layer.size > 0 ? layer.size : largest_count);
      return with_weights(
          layer, {size_field(layer),
                  ConfigField("winners", &layer.winners, winners).required().also({"num_winners"}),
                  {"self_excitation", &layer.self_excitation, zero_to_one},
                  weight_field(layer)});
    }
    case LayerType::conv:
    case LayerType::conv_transpose: {
      Fields table = with_window(layer, {size_field(layer, "channels").also({"size", "filters"})});
      table.emplace_back("groups", &layer.groups, integers(1));
      return with_weights(layer, table);
    }
    case LayerType::pool:
    case LayerType::unpool: {
      Fields table = with_window(layer);
      table.insert(table.end(), {weight_field(layer), neuron_field(layer)});
      return table;
    }
    case LayerType::input:
      return {weight_field(layer), bias_field(layer),
              ConfigField("whole_current", &layer.whole_current).sparse(), norm_field(layer),
              neuron_field(layer)};
    case LayerType::neurons:
      return {norm_field(layer), neuron_field(layer)};
    case LayerType::reshape:
    case LayerType::feedback:
      return {shape_field(layer)};
    case LayerType::decimate:
      return {size_field(layer, "factor")};
    case LayerType::average:
      return {size_field(layer)};
    case LayerType::dropout:
      return {ConfigField("probability", &layer.probability, below_one).required().also({"p"})};
    case LayerType::filter_bank:
      return {size_field(layer, "filters"),
              ConfigField("length_ms", &layer.length_ms, positive).required()};
    case LayerType::delay:
      return {ConfigField("delay", nested(&layer.delay)).or_flag().implied().also({"maxDelay"})};
    case LayerType::flatten:
    case LayerType::psp:
    case LayerType::sum:
    case LayerType::concat:
      break;
  }
  return {};
}

}  // namespace snn
