// Neurons behind a convolution.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::conv>() {
  const auto lower = [](Builder& layer) {
    return add_neurons(layer, {[](Builder& own, const Current& current) {
                         return conv_current(own, current, false);
                       }});
  };
  return {.fields = conv_fields, .lower = lower, .has_neurons = true};
}

}  // namespace snn
