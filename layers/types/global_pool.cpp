// The mean of each channel over all its pixels.
#include "graph/nodes/gather.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::global_pool>() {
  const auto lower = [](Builder& layer) {
    const Shape in = layer.shape();
    const auto whole = [](int side) { return Axis{side, 1, side, side}; };
    const ConvDescriptor window{whole(in.height), whole(in.width), in.channels, in.channels};
    return layer.add<Pool>(layer.input(), window, 1 / static_cast<float>(window.taps()));
  };
  return {.lower = lower};
}

}  // namespace snn
