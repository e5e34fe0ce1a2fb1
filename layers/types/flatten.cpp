// The input as a list, in channel, row, column order.
#include <algorithm>

#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"

namespace snn {
namespace {

/// Whether the next layer that looks at the shape flattens its input anyway.
bool flattened_later(const std::vector<LayerSpec>& layers, std::size_t index) {
  if (std::ranges::any_of(layers, [](const LayerSpec& any) { return !any.from.empty(); }))
    return false;
  for (; index + 1 < layers.size() && !layers[index].delay; ++index) {
    const ShapeUse use = definition_of(layers[index + 1].type).shape_use;
    if (use != ShapeUse::passed_on) return use == ShapeUse::flattened;
  }
  return false;
}

}  // namespace

template <>
LayerDefinition define<LayerType::flatten>() {
  const auto lower = [](Builder& layer) {
    const Shape shape = layer.shape();
    if (shape.channels == shape.size()) return layer.input();
    if (!flattened_later(layer.network.layers, layer.index))
      return layer.add<Reshape>(layer.input(), Shape{shape.size()});
    layer.graph[layer.input()].flat = true;
    return layer.input();
  };
  return {.lower = lower};
}

}  // namespace snn
