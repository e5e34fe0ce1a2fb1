#include "layers/keys.hpp"

#include "core/spec.hpp"

namespace snn {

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

Fields with_norm(LayerSpec& layer, Fields table) {
  const WordChoice norms =
      choice(&layer.norm, {"none", "mean", "fixed_mean", "batch", "tdbn", "fixed_batch"});
  table.insert(
      table.end(),
      {ConfigField("norm", norms).sparse(),
       ConfigField("norm_scale", &layer.norm_scale)
           .sparse()
           .neutral(1)
           .idle_if(!is_batch_norm(layer.norm),
                    {"the layer has no batch norm", "Remove it, or set norm: batch.", {"norm"}}),
       neuron_field(layer)});
  return table;
}

ConfigField neuron_field(LayerSpec& layer) {
  return ConfigField("neuron", &layer.neuron).lenient();
}

ConfigField synaptic_delay_field(LayerSpec& layer) {
  return ConfigField("synaptic_delay", nested(&layer.synaptic_delay)).or_flag();
}

Fields with_window(LayerSpec& layer, Fields table) {
  table.insert(table.end(), {ConfigField("kernel", &layer.kernel, integers(1, max_extent))
                                 .required()
                                 .lenient()
                                 .also({"size"}),
                             {"stride", &layer.stride, integers(1, max_extent)},
                             {"padding", &layer.padding, integers(0, max_extent)},
                             {"dilation", &layer.dilation, integers(1, max_extent)}});
  return table;
}

Fields with_weights(LayerSpec& layer, Fields table) {
  table.insert(table.end(),
               {ConfigField("weight_scale", &layer.weight_scale, not_negative).also({"wScale"}),
                {"weight_norm", &layer.weight_norm},
                ConfigField("weight_bits", &layer.weight_bits, integers(0, 8)).also({"bits"}),
                bias_field(layer)});
  return with_norm(layer, table);
}

Fields conv_fields(LayerSpec& layer) {
  Fields table = with_window(layer, {size_field(layer, "channels").also({"size", "filters"})});
  table.emplace_back("groups", &layer.groups, integers(1));
  return with_weights(layer, table);
}

Fields pool_fields(LayerSpec& layer) {
  Fields table = with_window(layer);
  table.insert(table.end(), {weight_field(layer), neuron_field(layer)});
  return table;
}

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

}  // namespace snn
