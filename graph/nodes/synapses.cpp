#include "graph/nodes/synapses.hpp"

#include <limits>
#include <utility>

#include "graph/geometry.hpp"
#include "graph/nodes/neurons.hpp"

namespace snn {

Synapses::Synapses(Plan& plan, ValueId input, const ConvDescriptor& descriptor,
                   std::unique_ptr<Parametrization> parametrization, const Dynamics& dynamics)
    : input_(input),
      descriptor_(descriptor),
      parametrization_(std::move(parametrization)),
      type_(plan.arithmetic()),
      side_stream_(static_cast<int>(plan.parameters().size() - 1) % (Backend::side_streams - 1) +
                   1),
      d_weight_copy_(plan.add_slot(Slot::Kind::scratch)),
      forward_space_(plan.add_slot(Slot::Kind::scratch)),
      backward_space_(plan.add_slot(Slot::Kind::scratch)),
      gradient_space_(plan.add_slot(Slot::Kind::scratch)) {
  const Value in = plan[input];
  ValueInfo info = in.info;
  info.requires_gradient = info.requires_gradient || parametrization_->learned();
  const double largest =
      parametrization_->varies()
          ? std::numeric_limits<double>::max()
          : descriptor_.fan_in() * double{dynamics.quantizer.step} * -dynamics.quantizer.lowest;
  set_output(
      plan.add_value(output_shape(descriptor_), current_type(plan, in, dynamics, largest), info));
  plan[output()].source = input;

  const bool mixed = plan.options().mixed;
  if (mixed || !parametrization_->elementwise() || dynamics.quantized())
    weight_copy_ = plan.add_slot(Slot::Kind::permanent);
  if (mixed && dynamics.quantized() && in.type != DType::bits)
    exact_weight_copy_ = plan.add_slot(Slot::Kind::permanent);
  if (in.can_fuse_backward && mixed && descriptor_.dense() &&
      descriptor_.out_channels <= ops::FusedBackward::max_outputs) {
    plan[input].fused_backward = {.currents = output(), .dense = weight_copy_};
  }
  kept_by_optimizer_ = parametrization_->elementwise() && exact_weight_copy_ == SlotId::none;
  if (kept_by_optimizer_) {
    Parameter& weight = plan[parametrization_->direct()];
    weight.weight_copy = weight_copy_;
    weight.weight_copy_layout = {nullptr, type_, parametrization_->quantizer(),
                                 descriptor_.out_channels,
                                 ops::Weights::pitch(type_, descriptor_.out_channels)};
  }
}

void Synapses::initialize(Parameters& parameters, const Random& random) const {
  parametrization_->initialize(parameters, random);
}

ops::LowPrecisionCopy Synapses::weight_copy(Pass& pass, SlotId slot, DType type) const {
  return {pass.memory<std::byte>(slot, ops::Weights::count(type, descriptor_) * bits_of(type) / 8),
          type, parametrization_->quantizer(), descriptor_.out_channels,
          ops::Weights::pitch(type, descriptor_.out_channels)};
}

ops::Weights Synapses::weights(Pass& pass) const {
  if (weight_copy_ == SlotId::none) return {pass.parameter(parametrization_->direct()), DType::f32};
  return {pass.memory<std::byte>(weight_copy_), type_};
}

void Synapses::write_copies(Pass& pass) const {
  parametrization_->write(pass, weight_copy(pass, weight_copy_, type_));
  if (exact_weight_copy_ != SlotId::none)
    parametrization_->write(pass, weight_copy(pass, exact_weight_copy_, DType::f32));
}

void Synapses::refresh(Pass& pass, Stale stale) const {
  const bool current =
      stale == Stale::derived && (kept_by_optimizer_ || !parametrization_->learned());
  if (weight_copy_ == SlotId::none || current) return;
  parametrization_->prepare(pass);
  if (!parametrization_->varies() || !pass.options().training) write_copies(pass);
}

void Synapses::apply(Pass& pass, const Tensor& input, const Tensor& current) const {
  const ops::Weights used = exact_weight_copy_ != SlotId::none
                                ? ops::Weights{pass.memory<float>(exact_weight_copy_)}
                                : weights(pass);
  pass.run(pass.with_workspace(
      ops::SynapseForward{descriptor_, used, input, current, pass.density(input_)},
      forward_space_));
}

void Synapses::forward(Pass& pass) const {
  if (parametrization_->varies() && pass.options().training) write_copies(pass);
  const auto [input, current] = pass.source_and_currents(output());
  apply(pass, input, current);
}

ops::SynapseGradient Synapses::gradient_op(Pass& pass) const {
  const ParameterId direct = parametrization_->direct();
  float* d_weights = direct == ParameterId::none
                         ? pass.memory<float>(d_weight_copy_, descriptor_.weights())
                         : pass.gradient(direct);
  return pass.with_workspace(
      ops::SynapseGradient{descriptor_, pass.value(input_), pass.gradient(output()), d_weights,
                           pass.density(input_)},
      gradient_space_);
}

void Synapses::prepare_backward(Pass& pass) const {
  if (!parametrization_->learned()) return;
  pass.on_side_stream(side_stream_, [&] { pass.run(ops::PrepareGradient{gradient_op(pass)}); });
}

void Synapses::learn(Pass& pass) const {
  if (!parametrization_->learned()) return;
  pass.on_side_stream(side_stream_, [&] {
    const ops::SynapseGradient op = gradient_op(pass);
    pass.run(op);
    parametrization_->learn(pass, op.d_weights);
  });
}

void Synapses::apply_adjoint(Pass& pass, const Tensor& d_current, const Tensor& d_input) const {
  pass.run(pass.with_workspace(ops::SynapseBackward{descriptor_, weights(pass), d_current, d_input},
                               backward_space_));
}

// Only the input's gradient holds up the layers before this one.
void Synapses::backward(Pass& pass) const {
  learn(pass);
  if (!pass.requires_gradient(input_) || pass.about(input_).fused_backward) return;
  apply_adjoint(pass, pass.gradient(output()), pass.gradient(input_));
}

}  // namespace snn
