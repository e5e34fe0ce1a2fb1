// A learnable PSP kernel.
#include <algorithm>

#include "graph/nodes/filters.hpp"
#include "layers/builder.hpp"

namespace snn {
namespace {

/// The PSP kernel of the next neurons if they give up their own, and otherwise an impulse.
std::vector<float> initial_psp(const Builder& layer) {
  const NetworkSpec& network = layer.network;
  const auto later = std::span(network.layers).subspan(layer.index);
  const auto next = std::ranges::find_if(later, has_neurons, &LayerSpec::type);
  const NeuronSpec neuron =
      next == later.end() ? network.neuron : next->neuron.value_or(network.neuron);
  const InputSpec timing = layer.graph.timing(layer.input());
  std::vector<float> kernel = derive_dynamics(neuron, {timing.dt_ms, timing.steps, false}).psp;
  if (derive_dynamics(neuron, {timing.dt_ms, timing.steps, true}).psp == kernel) {
    kernel.assign(min<std::size_t>(kernel.size(), timing.steps), 0);
    kernel[0] = 1;
  }
  return kernel;
}

}  // namespace

template <>
LayerDefinition define<LayerType::psp>() {
  const auto lower = [](Builder& layer) {
    const std::vector<float> kernel = initial_psp(layer);
    return add_filters(
        layer.graph, layer.input(),
        {.filters = 1, .length = static_cast<int>(kernel.size()), .initial = kernel});
  };
  return {.lower = lower};
}

}  // namespace snn
