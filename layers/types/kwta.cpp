// A dense layer whose neurons inhibit each other, so that about `winners` of them fire.
#include "graph/nodes/competition.hpp"
#include "layers/neuron_layer.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::kwta>() {
  const auto keys = [](LayerSpec& spec) {
    // The size is still 0 while the layer is being read.
    const Range winners = integers(1, spec.size > 0 ? spec.size : largest_count);
    return with_weights(
        spec, {size_field(spec),
               ConfigField("winners", &spec.winners, winners).required().also({"num_winners"}),
               {"self_excitation", &spec.self_excitation, zero_to_one},
               weight_field(spec)});
  };
  const auto lower = [](Builder& layer) {
    const LayerSpec& spec = layer.spec;
    const auto recurrent = [&](const Dynamics& dynamics) {
      const Competition::Design design{spec.size, spec.winners,
                                       spec.weight.value_or(dynamics.unit_weight),
                                       spec.self_excitation};
      auto weights = std::make_unique<Competition>(layer.graph, design, dynamics);
      const float offset = weights->offset();
      return RecurrentWeights{std::move(weights), offset};
    };
    layer.graph.layers.back().own_rate = static_cast<double>(spec.winners) / spec.size;
    return add_neurons(layer, {dense_current, recurrent});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true, .shape_use = ShapeUse::flattened};
}

}  // namespace snn
