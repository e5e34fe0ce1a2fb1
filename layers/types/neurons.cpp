// Neurons fed with the input as it is.
#include "graph/nodes/scale.hpp"
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::neurons>() {
  const auto keys = [](LayerSpec& spec) { return with_norm(spec); };
  const auto lower = [](Builder& layer) {
    const auto unchanged = [](Builder& own, const Current& current) {
      const Scale::Design design{.of_parameters = current.dynamics.quantizer};
      return own.add<Scale>(current.input, design, current.prefix);
    };
    return add_neurons(layer, {unchanged});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true};
}

}  // namespace snn
