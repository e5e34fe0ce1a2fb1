#include "graph/nodes/norm.hpp"

#include "snn/error.hpp"

namespace snn {

MeanNorm::MeanNorm(Plan& plan, ValueId input, const LayerSpec& spec, const Quantizer& quantizer,
                   const std::string& prefix)
    : input_(input),
      channels_(plan[input].shape.channels),
      fixed_(spec.norm == Norm::fixed_mean || spec.frozen),
      quantizer_(quantizer),
      running_(plan.add_parameter({.layer = spec.name,
                                   .role = prefix + "mean",
                                   .shape = {channels_},
                                   .learned = false,
                                   .statistic = !fixed_})),
      parts_(plan.add_slot(Slot::Kind::scratch)),
      means_(plan.add_slot(Slot::Kind::scratch)),
      d_parts_(plan.add_slot(Slot::Kind::scratch)),
      d_means_(plan.add_slot(Slot::Kind::scratch)) {
  if (!fixed_ && plan.options().recomputing()) {
    throw InputError(
        "its norm needs the mean of whole samples, which recomputation does not keep.\n  Set "
        "training.recompute_steps=0, or use the norm fixed_mean.");
  }
  const Value in = plan[input];
  set_output(plan.add_value(in.shape, DType::f32, in.info));
}

ops::FinishMean MeanNorm::sum(Pass& pass, const Tensor& x, SlotId parts, SlotId means) const {
  const int pixels = x.features / channels_;
  const int rows = ops::SumOverTime::slices * x.batch * pixels;
  auto* partial = pass.memory<float>(parts, Index{rows} * channels_);
  auto* sums = pass.memory<float>(means, channels_ + 1);
  pass.run(ops::SumOverTime{pass.batch(), x, partial});
  pass.run(ops::SumRows{partial, rows, channels_, sums});
  pass.run(ops::CountSamples{pass.batch(), x.batch, sums != nullptr ? sums + channels_ : nullptr});
  pass.sum_over_ranks(sums, channels_ + 1);
  const float terms = static_cast<float>(pixels) * static_cast<float>(x.steps);
  return {terms, channels_, sums, nullptr, nullptr, quantizer_};
}

void MeanNorm::forward(Pass& pass) const {
  const float* means = pass.parameter(running_);
  if (pass.training() && !fixed_) {
    ops::FinishMean finish = sum(pass, pass.value(input_), parts_, means_);
    if (pass.backward_follows()) finish.running = pass.parameter(running_);
    pass.run(finish);
    means = finish.means;
  }
  pass.run(ops::ShiftChannels{pass.batch(), means, -1, channels_, quantizer_, pass.value(input_),
                              pass.value(output())});
}

void MeanNorm::backward(Pass& pass) const {
  const Tensor d_output = pass.gradient(output());
  if (fixed_) {
    pass.run(ops::Sum{d_output, {}, pass.gradient(input_)});
    return;
  }
  ops::FinishMean finish = sum(pass, d_output, d_parts_, d_means_);
  finish.gates = pass.memory<float>(means_);
  pass.run(finish);
  pass.run(ops::ShiftChannels{
      pass.batch(), finish.means, -1, channels_, {}, d_output, pass.gradient(input_)});
}

}  // namespace snn
