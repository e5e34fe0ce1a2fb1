#include "graph/nodes/responses.hpp"

namespace snn {

Responses::Responses(Plan& plan, ValueId current, const Design& design)
    : Neurons(plan, plan[current], design), current_(current) {
  plan.look_back(current_, dynamics().current_lag);
  plan.look_back(spikes(), dynamics().spike_lag);
  if (plan.options().exact_gradient && !design.context.recurrent) {
    const Value in = plan[current];
    psp_ = plan.add_constant(dynamics().psp);
    voltages_ = plan.add_value(in.shape, DType::f32, in.info);
    plan.look_ahead(voltages_, static_cast<int>(dynamics().psp.size()) - 1);
  }
}

// The slope waits in the memory of the current's gradient, which replaces it step by step.
void Responses::forward_steps(Pass& pass, int first, int count) const {
  const bool learning = pass.backward_follows() && pass.requires_gradient(current_);
  pass.run(ops::NeuronForward{
      kernel(), dynamics().current_lag, dynamics().spike_lag,
      pass.value(current_).window(first, count), pass.value(spikes()).window(first, count),
      learning ? pass.gradient(current_).window(first, count) : Tensor{},
      voltage(pass).window(first, count), state(pass).data, pass.spike_count(spikes())});
}

void Responses::backward_steps(Pass& pass, const Incoming& incoming, int first, int count) const {
  const bool exact = psp_ != SlotId::none;
  Tensor slope = pass.gradient(current_).window(first, count);
  slope.history = 0;
  pass.run(ops::NeuronBackward{kernel(), incoming.latency, exact, incoming.fused_backward,
                               incoming.d_output, slope, exact ? pass.gradient(voltages_) : slope,
                               adjoint(pass).data, d_rate(pass)});
  if (!exact) return;
  const ops::FilterBank psp{pass.memory<float>(psp_), 1, static_cast<int>(dynamics().psp.size())};
  pass.run(ops::FilterBackward{psp, pass.gradient_ahead(voltages_), slope});
}

}  // namespace snn
