// In training, silences each neuron with some probability: for a whole sample, or anew at each
// step.
#include "graph/nodes/dropout.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::dropout>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{ConfigField("probability", &spec.probability, below_one).required().also({"p"}),
                  ConfigField("each_step", &spec.each_step).sparse()};
  };
  const auto lower = [](Builder& layer) {
    if (!layer.graph.options.training) return layer.input();
    return layer.add<Dropout>(layer.input(), layer.spec.probability, static_cast<int>(layer.index),
                              layer.spec.each_step);
  };
  return {.fields = keys, .lower = lower, .shape_use = ShapeUse::passed_on};
}

}  // namespace snn
