// The means of `size` equal groups of the input.
#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::average>() {
  const auto keys = [](LayerSpec& spec) { return Fields{size_field(spec)}; };
  const auto lower = [](Builder& layer) {
    return layer.add<GroupMean>(layer.input(), layer.spec.size);
  };
  return {.fields = keys, .lower = lower, .shape_use = ShapeUse::flattened};
}

}  // namespace snn
