// A dense layer with weights from its own spikes of the step before.
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::recurrent>() {
  const auto keys = [](LayerSpec& spec) {
    return with_weights(
        spec, {size_field(spec),
               {"recurrent_weight_scale", &spec.recurrent_weight_scale, not_negative},
               ConfigField("recurrent_start",
                           choice(&spec.recurrent_start, {"auto", "uniform", "orthogonal"}))
                   .sparse()
                   .also({"recurrent_init", "orthogonal"}),
               ConfigField("zero_diagonal", &spec.zero_diagonal).sparse(),
               synaptic_delay_field(spec)});
  };
  const auto lower = [](Builder& layer) {
    const auto recurrent = [&](const Dynamics& dynamics) {
      const int size = layer.spec.size;
      WeightDesign design = weights_of(layer.spec, {{}, {}, size, size}, 0, "recurrent_");
      const RecurrentStart start = layer.spec.recurrent_start;
      design.orthogonal = (start == RecurrentStart::automatic ? dynamics.recurrent_start : start) ==
                          RecurrentStart::orthogonal;
      design.zero_diagonal = layer.spec.zero_diagonal;
      // Weak at first: the leaks add up many steps of feedback, and its gradient easily explodes.
      const float weak = dynamics.dense_weight_scale / 10;
      design.scale = layer.spec.recurrent_weight_scale.value_or(
          dynamics.recurrent_weight_scale.value_or(weak));
      return RecurrentWeights{
          std::make_unique<LearnedWeights>(layer.graph, Shape{size}, design, dynamics)};
    };
    return add_neurons(layer, {dense_current, recurrent});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true, .shape_use = ShapeUse::flattened};
}

}  // namespace snn
