// The channels of several layers, one after the other.
#include "graph/nodes/junctions.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::concat>() {
  const auto lower = [](Builder& layer) {
    ValueId joined = layer.input();
    for (const ValueId next : std::span(layer.inputs).subspan(1))
      joined = layer.add<Join>(joined, next, true);
    return joined;
  };
  return {.lower = lower, .sources = Sources::several};
}

}  // namespace snn
