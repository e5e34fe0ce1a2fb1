// The means of `size` steps at a time.
#include "graph/nodes/decimation.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::decimate>() {
  const auto lower = [](Builder& layer) {
    return layer.add<Decimation>(layer.input(), layer.spec.size);
  };
  return {.lower = lower};
}

}  // namespace snn
