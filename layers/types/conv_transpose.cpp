// Neurons behind a transposed convolution.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::conv_transpose>() {
  const auto lower = [](Builder& layer) {
    return add_neurons(layer, {[](Builder& own, const Current& current) {
                         return conv_current(own, current, true);
                       }});
  };
  return {.fields = conv_fields, .lower = lower, .has_neurons = true};
}

}  // namespace snn
