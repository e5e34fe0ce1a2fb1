#include "graph/nodes/neurons.hpp"

#include <algorithm>
#include <utility>

namespace snn {

DType current_type(const Plan& plan, const Value& input, const Dynamics& dynamics, double largest) {
  if (!plan.options().mixed || dynamics.output == Output::current || dynamics.fusable ||
      dynamics.own)
    return DType::f32;
  if (!dynamics.quantized()) return DType::f16;
  const bool small = input.type == DType::bits && largest * input.gain <= 32767;
  return small && dynamics.truncates && !dynamics.cell ? DType::i16 : DType::f32;
}

Neurons::Neurons(Plan& plan, const Value& current, Design design)
    : design_(std::move(design)),
      chances_(static_cast<float>(design_.context.steps) *
               static_cast<float>(current.shape.size())) {
  const PlanOptions& options = plan.options();
  const bool learns = !design_.frozen && std::ranges::any_of(dynamics().neuron_parameters,
                                                             &NeuronParameterSpec::learned);
  const Shape shape = current.shape;
  const ValueInfo info{.requires_gradient = current.info.requires_gradient || learns,
                       .activity = dynamics().fires() ? plan.add_activity() : 0,
                       .time_factor = current.info.time_factor};
  spikes_ = plan.add_value(shape, DType::bits, info);
  sent_ = dynamics().output == Output::spikes ? spikes_ : plan.add_value(shape, DType::f32, info);
  set_output(plan.add_delayed_view(sent_, dynamics().latency));
  plan[output()].can_fuse_backward =
      !options.recomputing() && !design_.context.recurrent && !dynamics().own;
  plan.look_ahead(output(), dynamics().latency);

  const SlotId within_pass =
      design_.context.recurrent ? plan.add_slot(Slot::Kind::scratch) : SlotId::none;
  state_ = options.carry_state ? plan.add_slot(Slot::Kind::state) : within_pass;
  adjoint_ = options.recomputing() ? plan.add_slot(Slot::Kind::adjoint) : within_pass;
  if (design_.recorded) voltage_ = plan.add_slot(Slot::Kind::permanent);
  if (design_.penalized && options.rate_weight > 0 && dynamics().output == Output::spikes) {
    d_rate_ = plan.add_slot(Slot::Kind::permanent);
    if (options.recomputing()) counts_ = plan.add_slot(Slot::Kind::adjoint);
  }
}

Tensor Neurons::voltage(Pass& pass) const { return pass.like(spikes_, voltage_, DType::f32); }

Tensor Neurons::state(Pass& pass) const {
  return pass.like(spikes_, state_, DType::f32, dynamics().state_words);
}

Tensor Neurons::adjoint(Pass& pass) const {
  return pass.like(spikes_, adjoint_, DType::f32, dynamics().adjoint_words);
}

float* Neurons::d_rate(Pass& pass) const {
  return pass.memory<float>(d_rate_, pass.options().batch);
}

void Neurons::forward(Pass& pass) const {
  forward_steps(pass, 0, pass.steps(spikes_));
  end_forward(pass);
}

void Neurons::end_forward(Pass& pass) const {
  const PlanOptions& options = pass.options();
  std::uint64_t* count = pass.spike_count(spikes_);
  if (options.padded && count != nullptr && dynamics().fires())
    pass.run(ops::DiscountEmpty{pass.batch(), pass.value(spikes_), count});
  if (d_rate_ == SlotId::none || (pass.mode() != Mode::preview && pass.mode() != Mode::training))
    return;
  pass.run(ops::RatePenalty{pass.batch(), pass.value(spikes_),
                            static_cast<float>(options.rate_weight),
                            static_cast<float>(options.rate_target), chances_,
                            pass.memory<float>(counts_, options.batch), d_rate(pass)});
}

Neurons::Incoming Neurons::incoming(Pass& pass) const {
  const std::optional<FusedBackward>& fused_backward = pass.about(output()).fused_backward;
  if (!fused_backward) return {pass.gradient_ahead(output()), dynamics().latency};
  return {pass.gradient(fused_backward->currents),
          dynamics().latency,
          {pass.memory<int>(fused_backward->runs), fused_backward->weight,
           pass.memory<std::byte>(fused_backward->dense)}};
}

void Neurons::backward(Pass& pass) const {
  begin_backward(pass);
  backward_steps(pass, incoming(pass), 0, pass.steps(spikes_));
  end_backward(pass);
}

}  // namespace snn
