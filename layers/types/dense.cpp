// Neurons with a weight from each input.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::dense>() {
  const auto keys = [](LayerSpec& spec) {
    return with_weights(spec, {size_field(spec), synaptic_delay_field(spec)});
  };
  const auto lower = [](Builder& layer) { return add_neurons(layer, {dense_current}); };
  return {.fields = keys, .lower = lower, .has_neurons = true, .shape_use = ShapeUse::flattened};
}

}  // namespace snn
