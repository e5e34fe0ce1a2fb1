// Neurons that each get one input of a smaller signal, times a weight.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::unpool>() {
  const auto lower = [](Builder& layer) {
    const auto pooled = [](Builder& own, const Current& current) {
      return pooled_current(own, current, true);
    };
    return add_neurons(layer, {pooled});
  };
  return {.fields = pool_fields, .lower = lower, .has_neurons = true, .penalized = false};
}

}  // namespace snn
