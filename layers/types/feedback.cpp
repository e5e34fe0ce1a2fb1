// What a later layer sent at the step before.
#include "graph/nodes/feedback.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::feedback>() {
  const auto keys = [](LayerSpec& spec) { return Fields{shape_field(spec)}; };
  const auto lower = [](Builder& layer) { return layer.add<Feedback>(layer.spec.shape); };
  return {.fields = keys, .lower = lower, .sources = Sources::one_later};
}

}  // namespace snn
