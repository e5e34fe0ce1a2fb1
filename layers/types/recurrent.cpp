// A dense layer with weights from its own spikes of the step before.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::recurrent>() {
  const auto keys = [](LayerSpec& spec) {
    return with_weights(spec,
                        {size_field(spec),
                         {"recurrent_weight_scale", &spec.recurrent_weight_scale, not_negative},
                         synaptic_delay_field(spec)});
  };
  const auto lower = [](Builder& layer) {
    const auto recurrent = [&](const Dynamics& dynamics) {
      const int size = layer.spec.size;
      WeightDesign design = weights_of(layer.spec, {{}, {}, size, size}, 0, "recurrent_");
      // Weak at first: the leaks add up many steps of feedback, and its gradient easily explodes.
      design.scale = layer.spec.recurrent_weight_scale.value_or(dynamics.dense_weight_scale / 10);
      return RecurrentWeights{
          std::make_unique<LearnedWeights>(layer.graph, Shape{size}, design, dynamics)};
    };
    return add_neurons(layer, {dense_current, recurrent});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true, .shape_use = ShapeUse::flattened};
}

}  // namespace snn
