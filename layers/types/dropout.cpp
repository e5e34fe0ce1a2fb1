// In training, silences each neuron for a whole sample with some probability.
#include "graph/nodes/dropout.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::dropout>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{ConfigField("probability", &spec.probability, below_one).required().also({"p"})};
  };
  const auto lower = [](Builder& layer) {
    if (!layer.graph.options.training) return layer.input();
    return layer.add<Dropout>(layer.input(), layer.spec.probability, static_cast<int>(layer.index));
  };
  return {.fields = keys, .lower = lower, .shape_use = ShapeUse::passed_on};
}

}  // namespace snn
