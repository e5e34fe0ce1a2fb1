// SLAYER's pooling: neurons that each get the weighted sum of a window.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::pool>() {
  const auto lower = [](Builder& layer) {
    const auto pooled = [](Builder& own, const Current& current) {
      return pooled_current(own, current, false);
    };
    return add_neurons(layer, {pooled});
  };
  return {.fields = pool_fields, .lower = lower, .has_neurons = true, .penalized = false};
}

}  // namespace snn
