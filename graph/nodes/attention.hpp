#pragma once

#include "core/ops/attention.hpp"
#include "graph/context.hpp"

namespace snn {

/// Self-attention without a softmax, among the pixels of each step. Its output is currents.
class Attention final : public Node {
 public:
  /// The input's channels are Q, K and V, each a multiple of `heads`.
  Attention(Graph& graph, ValueId input, int heads, double scale)
      : Node("attention", {input}),
        heads_(heads),
        scale_(static_cast<float>(scale)),
        scratch_(graph.add_slot(Slot::Kind::scratch)),
        d_scratch_(graph.add_slot(Slot::Kind::scratch)) {
    Shape shape = graph[input].shape;
    shape.channels /= 3;
    outputs = {graph.add_value(graph[input].numbers(shape))};
  }

  void forward(Context& ctx) const override { run(ctx, {}, ctx.value(output()), scratch_); }
  void backward(Context& ctx) const override {
    run(ctx, ctx.gradient(output()), ctx.gradient(input()), d_scratch_);
  }

 private:
  void run(Context& ctx, const Tensor& d_output, const Tensor& result, SlotId scratch) const {
    const int size = ctx.about(output()).shape.channels / heads_;
    ctx.run(ops::Attention{heads_, size, scale_, ctx.value(input()), d_output, result,
                           ctx.memory<float>(scratch, result.rows() * heads_ * size * size)});
  }

  int heads_;
  float scale_;
  SlotId scratch_, d_scratch_;
};

}  // namespace snn
