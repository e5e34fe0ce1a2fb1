#include "graph/nodes/feedback.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

Feedback::Feedback(Plan& plan, const Shape& shape)
    : held_(plan.add_slot(Slot::Kind::state)), d_held_(plan.add_slot(Slot::Kind::adjoint)) {
  if (plan.options().steps != 1) throw Error("a network with feedback takes one step in a pass.");
  set_output(
      plan.add_value(shape, DType::f32, {.requires_gradient = plan.options().recomputing()}));
}

Tensor Feedback::held(Pass& pass) const { return pass.like(output(), held_, DType::f32); }

Tensor Feedback::d_held(Pass& pass) const { return pass.like(output(), d_held_, DType::f32); }

void Feedback::forward(Pass& pass) const {
  pass.run(ops::Sum{pass.options().carry_state ? held(pass) : Tensor{}, {}, pass.value(output())});
}

void Feedback::backward(Pass& pass) const {
  pass.run(ops::Sum{pass.gradient(output()), {}, d_held(pass)});
}

FeedbackTap::FeedbackTap(Plan& plan, ValueId input, const Feedback& feedback)
    : feedback_(feedback) {
  const Shape expected = plan[feedback.output()].shape;
  if (plan[input].shape != expected) {
    throw InputError(fmt::format("its shape is {}, but the layer that it reads has the shape {}.",
                                 to_string(expected), to_string(plan[input].shape)));
  }
  set_output(input);
}

void FeedbackTap::forward(Pass& pass) const {
  pass.run(ops::Sum{pass.value(output()), {}, feedback_.held(pass)});
}

void FeedbackTap::backward(Pass& pass) const {
  pass.run(ops::Sum{feedback_.d_held(pass), {}, pass.gradient(output())});
}

}  // namespace snn
