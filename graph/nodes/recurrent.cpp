#include "graph/nodes/recurrent.hpp"

#include <utility>

namespace snn {

Recurrent::Recurrent(Plan& plan, ValueId input, const Maker& make,
                     std::unique_ptr<Parametrization> parametrization, float offset)
    : input_(input),
      offset_(offset),
      forward_space_(plan.add_slot(Slot::Kind::scratch)),
      backward_space_(plan.add_slot(Slot::Kind::scratch)),
      d_feedback_(
          plan.add_slot(plan.options().recomputing() ? Slot::Kind::adjoint : Slot::Kind::scratch)) {
  const Value in = plan[input];
  ValueInfo info = in.info;
  info.requires_gradient = info.requires_gradient || parametrization->learned();
  current_ = plan.add_value(in.shape, DType::f32, info);
  neurons_ = make(current_);
  set_output(neurons_->output());
  const Dynamics& dynamics = neurons_->dynamics();
  if (dynamics.fusable) {
    fusable_ = dynamic_cast<const Cells*>(neurons_.get());
    plan[current_].data = in.data;
  }

  heard_ = plan.add_delayed_view(neurons_->sent(), 1);
  const int size = in.shape.size();
  feedback_ = std::make_unique<Synapses>(plan, heard_, ConvDescriptor{{}, {}, size, size},
                                         std::move(parametrization), dynamics);
  // The terms of a sum have its gradient.
  plan[current_].gradient = plan[feedback_->output()].gradient = in.gradient;
}

void Recurrent::initialize(Parameters& parameters, const Random& random) const {
  neurons_->initialize(parameters, random.stream(0));
  feedback_->initialize(parameters, random.stream(1));
}

Recurrence* Recurrent::fused(const Pass& pass) const {
  return fusable_ != nullptr ? pass.recurrence(pass.about(current_).shape.size()) : nullptr;
}

void* Recurrent::exchange_buffer(Pass& pass, SlotId slot) const {
  return pass.memory<std::byte>(
      slot, static_cast<Index>(fused(pass)->workspace_bytes(pass.value(heard_))));
}

void Recurrent::forward(Pass& pass) const {
  if (!pass.options().carry_state)
    pass.zero(neurons_->state(pass).data, neurons_->state(pass).bytes());
  if (Recurrence* kernels = fused(pass)) {
    pass.run(*kernels,
             ops::RecurrentForward{fusable_->forward_op(pass, 0, pass.steps(current_)), offset_,
                                   feedback_->weights(pass), pass.density(heard_),
                                   exchange_buffer(pass, forward_space_)});
  } else {
    forward_by_steps(pass);
  }
  neurons_->end_forward(pass);
  if (pass.backward_follows()) feedback_->prepare_backward(pass);
}

void Recurrent::forward_by_steps(Pass& pass) const {
  const Tensor feedback = pass.like(current_, forward_space_, DType::f32, 1);
  for (int t = 0; t < pass.steps(current_); ++t) {
    feedback_->apply(pass, pass.value(heard_).window(t, 1), feedback);
    pass.run(ops::Sum{pass.value(input_).window(t, 1), feedback, pass.value(current_).window(t, 1),
                      offset_});
    neurons_->forward_steps(pass, t, 1);
  }
}

void Recurrent::backward(Pass& pass) const {
  const Neurons::Incoming incoming = neurons_->incoming(pass);
  const Tensor d_feedback = pass.like(current_, d_feedback_, incoming.d_output.type, 1);
  const bool carried = pass.options().recomputing();
  if (!carried) {
    pass.zero(neurons_->adjoint(pass).data, neurons_->adjoint(pass).bytes());
    pass.zero(d_feedback.data, d_feedback.bytes());
  }
  neurons_->begin_backward(pass);
  if (Recurrence* kernels = fused(pass)) {
    pass.run(*kernels,
             ops::RecurrentBackward{fusable_->backward_op(pass, incoming, 0, pass.steps(current_)),
                                    feedback_->weights(pass), carried ? d_feedback : Tensor{},
                                    exchange_buffer(pass, backward_space_)});
  } else {
    backward_by_steps(pass, incoming, d_feedback);
  }
  neurons_->end_backward(pass);

  feedback_->learn(pass);
}

void Recurrent::backward_by_steps(Pass& pass, const Neurons::Incoming& incoming,
                                  const Tensor& d_feedback) const {
  for (int t = pass.steps(current_) - 1; t >= 0; --t) {
    if (t + incoming.latency < incoming.d_output.steps) {
      pass.run(ops::Sum{incoming.d_output.window(t + incoming.latency, 1), d_feedback, d_feedback});
    }
    neurons_->backward_steps(pass, {d_feedback}, t, 1);
    feedback_->apply_adjoint(pass, pass.gradient(current_).window(t, 1), d_feedback);
  }
}

}  // namespace snn
