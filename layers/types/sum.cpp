// The sum of several layers.
#include "graph/nodes/junctions.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::sum>() {
  const auto lower = [](Builder& layer) {
    ValueId joined = layer.input();
    for (const ValueId next : std::span(layer.inputs).subspan(1))
      joined = layer.add<Join>(joined, next, false);
    return joined;
  };
  return {.lower = lower, .sources = Sources::several};
}

}  // namespace snn
