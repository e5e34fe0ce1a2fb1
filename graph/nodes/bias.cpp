#include "graph/nodes/bias.hpp"

#include "core/ops/norm.hpp"
#include "core/ops/signals.hpp"

namespace snn {

Bias::Bias(Graph& graph, ValueId input, double initial, const Quantizer& quantizer,
           const std::string& prefix)
    : Node("bias", {input}),
      channels_(graph[input].shape.channels),
      quantizer_(quantizer),
      bias_(graph.add_parameter({.role = prefix + "current_bias",
                                 .shape = {channels_},
                                 .initial = static_cast<float>(initial),
                                 .decays = false})),
      parts_(graph.add_slot(Slot::Kind::scratch)) {
  if (quantizer.step != 0) {
    graph[bias_].lowest = quantizer.step * quantizer.lowest;
    graph[bias_].highest = quantizer.step * quantizer.highest;
  }
  learns = graph[bias_].learned;
  outputs = {graph.add_value(graph[input].numbers())};
}

void Bias::forward(Context& ctx) const {
  ctx.run(ops::ShiftChannels{ctx.batch(input()), ctx.parameter(bias_), 1, channels_, quantizer_,
                             ctx.value(input()), ctx.value(output())});
}

void Bias::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  const bool shared = ctx.about(input()).gradient == ctx.about(output()).gradient;
  if (ctx.requires_gradient(input()) && !shared)
    ctx.run(ops::Sum{d_output, {}, ctx.gradient(input())});
  if (!learns) return;
  const int rows = ops::SumOverTime::slices_of(d_output.steps) * d_output.batch *
                   (d_output.features / channels_);
  auto* parts = ctx.memory<float>(parts_, Index{rows} * channels_);
  ctx.run(ops::SumOverTime{ctx.batch(input()), d_output, parts});
  ctx.run(ops::SumRows{parts, rows, channels_, ctx.gradient(bias_)});
}

}  // namespace snn
