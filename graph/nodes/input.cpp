#include "graph/nodes/input.hpp"

namespace snn {

DirectInput::DirectInput(Plan& plan, ValueId input, const LayerSpec& spec, const Dynamics& dynamics,
                         const std::string& prefix)
    : input_(input), learned_(!spec.frozen), parts_(plan.add_slot(Slot::Kind::scratch)) {
  const Value in = plan[input];
  const bool block = spec.type == LayerType::input;
  const auto add = [&](const char* role, const std::optional<double>& value) {
    if (!block || !value) return ParameterId::none;
    const ParameterId id = plan.add_parameter({.layer = spec.name,
                                               .role = prefix + role,
                                               .shape = {1},
                                               .learned = learned_,
                                               .decays = false});
    initial_[plan[id].name()] = {{1}, {static_cast<float>(*value)}};
    return id;
  };
  weight_ = add("weight", spec.weight);
  bias_ = add("bias", spec.bias);
  learned_ = learned_ && !initial_.empty();
  constants_.of_parameters = dynamics.quantizer;
  if (block && spec.whole_current) {
    constants_.grid = dynamics.quantizer.step / 2;
  } else if (block && in.type != DType::bits && !dynamics.truncates) {
    constants_.of_input = dynamics.quantizer;
  }
  constants_.fixed_weight = block ? dynamics.unit_weight : 1;

  ValueInfo info = in.info;
  info.requires_gradient = info.requires_gradient || learned_;
  set_output(plan.add_value(in.shape, DType::f32, info));
}

void DirectInput::initialize(Parameters& parameters, const Random& /*random*/) const {
  for (const auto& [name, array] : initial_) parameters.at(name) = array;
}

ops::ScaleInput DirectInput::scaling(Pass& pass, const Tensor& output) const {
  return {constants_.of_input,
          constants_.of_parameters,
          pass.parameter(weight_),
          constants_.fixed_weight,
          pass.parameter(bias_),
          pass.value(input_),
          output,
          constants_.grid};
}

void DirectInput::forward(Pass& pass) const { pass.run(scaling(pass, pass.value(output()))); }

void DirectInput::backward(Pass& pass) const {
  const Tensor d_output = pass.gradient(output());
  const auto rows = static_cast<int>(d_output.rows());
  auto* parts = pass.memory<float>(parts_, Index{2} * rows);
  pass.run(ops::ScaleInputGradient{
      scaling(pass, {}), d_output,
      pass.requires_gradient(input_) ? pass.gradient(input_) : Tensor{}, parts});
  if (!learned_) return;
  float* d_weight = pass.gradient(weight_);
  float* d_bias = pass.gradient(bias_);
  if (d_weight != nullptr) pass.run(ops::SumRows{parts, rows, 1, d_weight});
  if (d_bias != nullptr) pass.run(ops::SumRows{parts + rows, rows, 1, d_bias});
}

}  // namespace snn
