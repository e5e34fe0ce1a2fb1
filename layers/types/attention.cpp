// Spikformer's self-attention (Zhou et al., 2023): neurons fed with scale * Q * K^T * V.
#include "graph/nodes/attention.hpp"

#include <fmt/format.h>

#include "layers/neuron_layer.hpp"
#include "snn/error.hpp"

namespace snn {

template <>
LayerDefinition define<LayerType::attention>() {
  const auto keys = [](LayerSpec& spec) {
    return Fields{ConfigField("heads", &spec.heads, integers(1)).required().also({"num_heads"}),
                  {"scale", &spec.scale, positive},
                  neuron_field(spec)};
  };
  const auto lower = [](Builder& layer) {
    const int heads = layer.spec.heads;
    if (heads < 1 || layer.shape().channels % (Index{3} * heads) != 0) {
      throw InputError(fmt::format(
          "its input has {} channels, which are not Q, K and V for {} heads.\n  Give the layer "
          "before it three times the width, and choose heads that divide the width.",
          layer.shape().channels, heads));
    }
    const auto attended = [](Builder& own, const Current& current) {
      return own.add<Attention>(current.input, own.spec.heads, own.spec.scale);
    };
    return add_neurons(layer, {attended});
  };
  return {.fields = keys, .lower = lower, .has_neurons = true};
}

}  // namespace snn
