#include "graph/nodes/unfolding.hpp"

#include "core/ops/synaptic_delay.hpp"

namespace snn {

Unfolding::Unfolding(Graph& graph, ValueId input, int taps)
    : Node("synaptic delays", {input}), taps_(taps) {
  const int pitch = Tensor{.features = graph[input].shape.size()}.pitch();
  outputs = {graph.add_value(graph[input].reshaped({taps * pitch}))};
}

void Unfolding::declare(Graph& graph) {
  graph.look_back(input(), taps_ - 1);
  graph.look_ahead(output(), taps_ - 1);
}

void Unfolding::forward(Context& ctx) const {
  ctx.run(ops::Unfold{ctx.value(input()), ctx.value(output())});
}

void Unfolding::backward(Context& ctx) const {
  ctx.run(ops::Fold{ctx.gradient_ahead(output()), ctx.gradient(input())});
}

}  // namespace snn
