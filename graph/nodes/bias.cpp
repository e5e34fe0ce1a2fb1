#include "graph/nodes/bias.hpp"

#include <algorithm>

namespace snn {

Bias::Bias(Plan& plan, ValueId input, const LayerSpec& spec, const Quantizer& quantizer,
           const std::string& prefix)
    : input_(input),
      channels_(plan[input].shape.channels),
      learned_(!spec.frozen),
      initial_(static_cast<float>(spec.bias.value_or(0))),
      quantizer_(quantizer),
      bias_(plan.add_parameter({.layer = spec.name,
                                .role = prefix + "current_bias",
                                .shape = {channels_},
                                .learned = learned_,
                                .decays = false})),
      name_(plan[bias_].name()),
      parts_(plan.add_slot(Slot::Kind::scratch)) {
  if (quantizer.step != 0) {
    plan[bias_].lowest = quantizer.step * quantizer.lowest;
    plan[bias_].highest = quantizer.step * quantizer.highest;
  }
  const Value in = plan[input];
  ValueInfo info = in.info;
  info.requires_gradient = info.requires_gradient || learned_;
  set_output(plan.add_value(in.shape, DType::f32, info));
}

void Bias::initialize(Parameters& parameters, const Random& /*random*/) const {
  std::ranges::fill(parameters.at(name_).values, initial_);
}

void Bias::forward(Pass& pass) const {
  pass.run(ops::ShiftChannels{pass.batch(), pass.parameter(bias_), 1, channels_, quantizer_,
                              pass.value(input_), pass.value(output())});
}

void Bias::backward(Pass& pass) const {
  const Tensor d_output = pass.gradient(output());
  if (pass.requires_gradient(input_)) pass.run(ops::Sum{d_output, {}, pass.gradient(input_)});
  if (!learned_) return;
  const int rows = ops::SumOverTime::slices * d_output.batch * (d_output.features / channels_);
  auto* parts = pass.memory<float>(parts_, Index{rows} * channels_);
  pass.run(ops::SumOverTime{pass.batch(), d_output, parts});
  pass.run(ops::SumRows{parts, rows, channels_, pass.gradient(bias_)});
}

}  // namespace snn
