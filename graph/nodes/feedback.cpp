#include "graph/nodes/feedback.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

#include "core/ops/signals.hpp"

namespace snn {

Feedback::Feedback(Graph& graph, const Shape& shape)
    : Node("feedback", {}),
      held_(graph.add_slot(Slot::Kind::state)),
      d_held_(graph.add_slot(Slot::Kind::adjoint)) {
  outputs = {graph.add_value({shape})};
}

Tensor Feedback::held(Context& ctx) const { return ctx.like(output(), held_, DType::f32); }

Tensor Feedback::d_held(Context& ctx) const { return ctx.like(output(), d_held_, DType::f32); }

void Feedback::forward(Context& ctx) const {
  ctx.run(ops::Sum{ctx.options().carry_state ? held(ctx) : Tensor{}, {}, ctx.value(output())});
}

void Feedback::backward(Context& ctx) const {
  ctx.run(ops::Sum{ctx.gradient(output()), {}, d_held(ctx)});
}

FeedbackTap::FeedbackTap(Graph& graph, ValueId input, const Feedback& feedback)
    : Node("feedback", {input}), feedback_(feedback) {
  const Shape expected = graph[feedback.output()].shape;
  if (graph[input].shape != expected) {
    throw InputError(fmt::format("its shape is {}, but the layer that it reads has the shape {}.",
                                 to_string(expected), to_string(graph[input].shape)));
  }
}

void FeedbackTap::forward(Context& ctx) const {
  ctx.run(ops::Sum{ctx.value(input()), {}, feedback_.held(ctx)});
}

void FeedbackTap::backward(Context& ctx) const {
  ctx.run(ops::Sum{feedback_.d_held(ctx), {}, ctx.gradient(input())});
}

}  // namespace snn
