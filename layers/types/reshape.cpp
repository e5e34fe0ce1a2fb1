// The same values in channel, row, column order, with another shape.
#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::reshape>() {
  const auto keys = [](LayerSpec& spec) { return Fields{shape_field(spec)}; };
  const auto lower = [](Builder& layer) {
    if (layer.shape() == layer.spec.shape) return layer.input();
    return layer.add<Reshape>(layer.input(), layer.spec.shape);
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
