// The mean of each window, as PyTorch's AvgPool2d gives it: padding counts as zeros.
#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"
#include "layers/window.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::avg_pool>() {
  const auto keys = [](LayerSpec& spec) { return with_window(spec); };
  const auto lower = [](Builder& layer) {
    const ConvDescriptor window = window_of(layer.spec, layer.shape(), {.pooling = true});
    return layer.add<Pool>(layer.input(), window, 1 / static_cast<float>(window.taps()));
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
