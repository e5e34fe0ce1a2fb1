// The largest value in each window, as PyTorch's MaxPool2d gives it.
#include "graph/nodes/max_pool.hpp"
#include "layers/builder.hpp"
#include "layers/window.hpp"
#include "snn/error.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::max_pool>() {
  const auto keys = [](LayerSpec& spec) { return with_window(spec); };
  const auto lower = [](Builder& layer) {
    const ConvDescriptor window = window_of(layer.spec, layer.shape(), {.pooling = true});
    if (!covers_input(window.y) || !covers_input(window.x))
      throw InputError("a window holds too little of its input.\n  Use less padding or dilation.");
    return layer.add<MaxPool>(layer.input(), window);
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
