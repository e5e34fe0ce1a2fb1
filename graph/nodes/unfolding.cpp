#include "graph/nodes/unfolding.hpp"

namespace snn {

Unfolding::Unfolding(Plan& plan, ValueId input, int taps) : input_(input) {
  const Value in = plan[input];
  set_output(
      plan.add_value({taps * Tensor{.features = in.shape.size()}.pitch()}, in.type, in.info));
  plan[output()].gain = in.gain;
  plan.look_back(input, taps - 1);
  plan.look_ahead(output(), taps - 1);
}

void Unfolding::forward(Pass& pass) const {
  pass.run(ops::Unfold{pass.value(input_), pass.value(output())});
}

void Unfolding::backward(Pass& pass) const {
  pass.run(ops::Fold{pass.gradient_ahead(output()), pass.gradient(input_)});
}

}  // namespace snn
