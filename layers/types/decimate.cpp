// The means of `size` steps at a time.
#include "graph/nodes/decimation.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::decimate>() {
  const auto keys = [](LayerSpec& spec) { return Fields{size_field(spec, "factor")}; };
  const auto lower = [](Builder& layer) {
    return layer.add<Decimation>(layer.input(), layer.spec.size);
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
