// What a later layer sent at the step before.
#include "graph/nodes/feedback.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::feedback>() {
  const auto lower = [](Builder& layer) { return layer.add<Feedback>(layer.spec.shape); };
  return {.lower = lower, .sources = Sources::one_later};
}

}  // namespace snn
