// Learnable filters over time, each of which makes a copy of the channels.
#include "core/spec.hpp"
#include "graph/nodes/filters.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::filter_bank>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{size_field(spec, "filters"),
                  ConfigField("length_ms", &spec.length_ms, positive).required()};
  };
  const auto lower = [](Builder& layer) {
    const double dt_ms = layer.graph.timing(layer.input()).dt_ms;
    return add_filters(layer.graph, layer.input(),
                       {.filters = layer.spec.size,
                        .length = whole_steps(layer.spec.length_ms, dt_ms),
                        .scale = layer.spec.weight_scale.value_or(1)});
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
