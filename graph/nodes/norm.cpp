#include "graph/nodes/norm.hpp"

namespace snn {

MeanNorm::MeanNorm(Graph& graph, ValueId input, bool fixed, const Quantizer& quantizer,
                   const std::string& prefix)
    : Node("norm", {input}),
      channels_(graph[input].shape.channels),
      fixed_(fixed),
      quantizer_(quantizer),
      running_(graph.add_parameter(
          {.role = prefix + "mean", .shape = {channels_}, .learned = false, .statistic = !fixed_})),
      parts_(graph.add_slot(Slot::Kind::scratch)),
      means_(graph.add_slot(Slot::Kind::scratch)),
      d_parts_(graph.add_slot(Slot::Kind::scratch)),
      d_means_(graph.add_slot(Slot::Kind::scratch)) {
  if (!fixed_) whole_batch = "fixed_mean";
  outputs = {graph.add_value(graph[input].numbers())};
}

ops::FinishMean MeanNorm::sum(Context& ctx, const Tensor& x, SlotId parts, SlotId means) const {
  const int pixels = x.features / channels_;
  const int rows = ops::SumOverTime::slices_of(x.steps) * x.batch * pixels;
  auto* partial = ctx.memory<float>(parts, Index{rows} * channels_);
  auto* sums = ctx.memory<float>(means, channels_ + 1);
  ctx.run(ops::SumOverTime{ctx.batch(input()), x, partial});
  ctx.run(ops::SumRows{partial, rows, channels_, sums});
  ctx.run(ops::CountSamples{ctx.batch(input()), x.batch, x.steps,
                            sums != nullptr ? sums + channels_ : nullptr});
  ctx.sum_over_ranks(sums, channels_ + 1);
  const float terms = static_cast<float>(pixels) * static_cast<float>(x.steps);
  return {terms, channels_, sums, nullptr, nullptr, quantizer_};
}

void MeanNorm::forward(Context& ctx) const {
  const float* means = ctx.parameter(running_);
  if (ctx.training() && !fixed_) {
    ops::FinishMean finish = sum(ctx, ctx.value(input()), parts_, means_);
    if (ctx.backward_follows()) finish.running = ctx.parameter(running_);
    ctx.run(finish);
    means = finish.means;
  }
  ctx.run(ops::ShiftChannels{ctx.batch(input()), means, -1, channels_, quantizer_,
                             ctx.value(input()), ctx.value(output())});
}

void MeanNorm::backward(Context& ctx) const {
  const Tensor d_output = ctx.gradient(output());
  if (fixed_) {
    ctx.run(ops::Sum{d_output, {}, ctx.gradient(input())});
    return;
  }
  ops::FinishMean finish = sum(ctx, d_output, d_parts_, d_means_);
  finish.gates = ctx.memory<float>(means_);
  ctx.run(finish);
  ctx.run(ops::ShiftChannels{
      ctx.batch(input()), finish.means, -1, channels_, {}, d_output, ctx.gradient(input())});
}

}  // namespace snn
