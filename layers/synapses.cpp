#include "layers/synapses.hpp"

#include <limits>
#include <utility>

#include "layers/geometry.hpp"
#include "layers/neurons.hpp"

namespace snn {

Synapses::Synapses(Plan& plan, ValueId input, const Wiring& wiring,
                   std::unique_ptr<Weighting> weighting, const Dynamics& dynamics)
    : input_(input),
      wiring_(wiring),
      weighting_(std::move(weighting)),
      type_(plan.arithmetic()),
      lane_(static_cast<int>(plan.parameters().size() - 1) % (Backend::lanes - 1) + 1),
      d_mirror_(plan.add_slot(Slot::Kind::scratch)),
      forward_space_(plan.add_slot(Slot::Kind::scratch)),
      backward_space_(plan.add_slot(Slot::Kind::scratch)),
      gradient_space_(plan.add_slot(Slot::Kind::scratch)) {
  const Value in = plan[input];
  Lineage lineage = in.lineage;
  lineage.needs_gradient = lineage.needs_gradient || weighting_->learned();
  const double largest = weighting_->varies() ? std::numeric_limits<double>::max()
                                              : wiring_.fan_in() * double{dynamics.quantizer.step} *
                                                    -dynamics.quantizer.lowest;
  set_output(
      plan.add_value(output_shape(wiring_), current_type(plan, in, dynamics, largest), lineage));
  plan[output()].source = input;

  const bool mixed = plan.options().mixed;
  if (mixed || !weighting_->elementwise() || dynamics.quantized())
    mirror_ = plan.add_slot(Slot::Kind::permanent);
  if (mixed && dynamics.quantized() && in.type != DType::bits)
    exact_mirror_ = plan.add_slot(Slot::Kind::permanent);
  if (in.routable && mixed && wiring_.dense() && wiring_.out_channels <= ops::Route::most_outputs) {
    plan[input].route = {.currents = output(), .dense = mirror_};
  }
  kept_by_optimizer_ = weighting_->elementwise() && exact_mirror_ == SlotId::none;
  if (kept_by_optimizer_) {
    Parameter& weight = plan[weighting_->direct()];
    weight.mirror = mirror_;
    weight.mirror_layout = {nullptr, type_, weighting_->quantizer(), wiring_.out_channels,
                            ops::Weights::pitch(type_, wiring_.out_channels)};
  }
}

void Synapses::initialize(Parameters& parameters, const Random& random) const {
  weighting_->initialize(parameters, random);
}

ops::Mirror Synapses::mirror(Pass& pass, SlotId slot, DType type) const {
  return {pass.memory<std::byte>(slot, ops::Weights::count(type, wiring_) * bits_of(type) / 8),
          type, weighting_->quantizer(), wiring_.out_channels,
          ops::Weights::pitch(type, wiring_.out_channels)};
}

ops::Weights Synapses::weights(Pass& pass) const {
  if (mirror_ == SlotId::none) return {pass.parameter(weighting_->direct()), DType::f32};
  return {pass.memory<std::byte>(mirror_), type_};
}

void Synapses::write_mirrors(Pass& pass) const {
  weighting_->write(pass, mirror(pass, mirror_, type_));
  if (exact_mirror_ != SlotId::none)
    weighting_->write(pass, mirror(pass, exact_mirror_, DType::f32));
}

void Synapses::refresh(Pass& pass, Stale stale) const {
  const bool current = stale == Stale::unmirrored && (kept_by_optimizer_ || !weighting_->learned());
  if (mirror_ == SlotId::none || current) return;
  weighting_->prepare(pass);
  if (!weighting_->varies() || !pass.options().training) write_mirrors(pass);
}

void Synapses::apply(Pass& pass, const Tensor& input, const Tensor& current) const {
  const ops::Weights used = exact_mirror_ != SlotId::none
                                ? ops::Weights{pass.memory<float>(exact_mirror_)}
                                : weights(pass);
  pass.run(pass.with_workspace(
      ops::SynapseForward{wiring_, used, input, current, pass.density(input_)}, forward_space_));
}

void Synapses::forward(Pass& pass) const {
  if (weighting_->varies() && pass.options().training) write_mirrors(pass);
  const auto [input, current] = pass.source_and_currents(output());
  apply(pass, input, current);
}

ops::SynapseGradient Synapses::gradient_op(Pass& pass) const {
  const ParameterId direct = weighting_->direct();
  float* d_weights = direct == ParameterId::none ? pass.memory<float>(d_mirror_, wiring_.weights())
                                                 : pass.gradient(direct);
  return pass.with_workspace(
      ops::SynapseGradient{wiring_, pass.value(input_), pass.gradient(output()), d_weights,
                           pass.density(input_)},
      gradient_space_);
}

void Synapses::prepare_backward(Pass& pass) const {
  if (!weighting_->learned()) return;
  pass.aside(lane_, [&] { pass.run(ops::PrepareGradient{gradient_op(pass)}); });
}

void Synapses::learn(Pass& pass) const {
  if (!weighting_->learned()) return;
  pass.aside(lane_, [&] {
    const ops::SynapseGradient op = gradient_op(pass);
    pass.run(op);
    weighting_->learn(pass, op.d_weights);
  });
}

void Synapses::apply_adjoint(Pass& pass, const Tensor& d_current, const Tensor& d_input) const {
  pass.run(pass.with_workspace(ops::SynapseBackward{wiring_, weights(pass), d_current, d_input},
                               backward_space_));
}

// Only the input's gradient holds up the layers before this one.
void Synapses::backward(Pass& pass) const {
  learn(pass);
  if (!pass.needs_gradient(input_) || pass.about(input_).route) return;
  apply_adjoint(pass, pass.gradient(output()), pass.gradient(input_));
}

}  // namespace snn
