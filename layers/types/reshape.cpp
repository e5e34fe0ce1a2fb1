// The same values in channel, row, column order, with another shape.
#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::reshape>() {
  const auto lower = [](Builder& layer) {
    if (layer.shape() == layer.spec.shape) return layer.input();
    return layer.add<Reshape>(layer.input(), layer.spec.shape);
  };
  return {.lower = lower};
}

}  // namespace snn
