// lava-dl's Input block: neurons fed with weight * x + bias.
#include "graph/nodes/scale.hpp"
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::input>() {
  const auto keys = [](LayerSpec& spec) {
    return with_norm(spec, {weight_field(spec), bias_field(spec),
                            ConfigField("whole_current", &spec.whole_current).sparse()});
  };
  const auto lower = [](Builder& layer) {
    const auto scaled = [](Builder& own, const Current& current) {
      const Dynamics& dynamics = current.dynamics;
      Scale::Design design{
          own.spec.weight, own.spec.bias, dynamics.unit_weight, {}, dynamics.quantizer};
      if (own.spec.whole_current) {
        design.grid = dynamics.quantizer.step / 2;
      } else if (own.graph[current.input].type != DType::bits && !dynamics.truncates) {
        design.of_input = dynamics.quantizer;
      }
      return own.add<Scale>(current.input, design, current.prefix);
    };
    return add_neurons(layer, {.current = scaled, .part = Part::encoder});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true};
}

}  // namespace snn
