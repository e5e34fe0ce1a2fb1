// Nothing but the delays that a layer of any type may end in.
#include "graph/nodes/delay.hpp"
#include "layers/builder.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::delay>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{ConfigField("delay", nested(&spec.delay)).or_flag().implied().also({"maxDelay"})};
  };
  const auto lower = [](Builder& layer) {
    return layer.spec.delay ? layer.input() : layer.add<Delay>(layer.input(), DelaySpec{});
  };
  return {.fields = keys, .lower = lower};
}

}  // namespace snn
