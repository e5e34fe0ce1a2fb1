#include "graph/nodes/dropout.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

Dropout::Dropout(Plan& plan, ValueId input, double probability, int position)
    : input_(input),
      probability_(static_cast<float>(probability)),
      position_(position),
      mask_(plan.add_slot(Slot::Kind::scratch)) {
  if (probability_ < 0 || probability_ >= 1) {
    throw InputError(
        fmt::format("its probability is {}; it must be at least 0 and under 1.", probability));
  }
  const Value in = plan[input];
  set_output(plan.add_value(in.shape, in.type, in.info));
  plan[output()].gain = in.gain / (1 - probability_);
}

Tensor Dropout::mask(Pass& pass) const {
  Tensor t = pass.like(input_, SlotId::none, DType::bits);
  t.steps = 1;
  t.data = pass.memory<Word>(mask_, t.rows() * t.words());
  t.gain = pass.training() ? 1 / (1 - probability_) : 1;
  return t;
}

void Dropout::forward(Pass& pass) const {
  pass.run(ops::DrawMask{Random(pass.seed(), Purpose::dropout).stream(position_), pass.clock(),
                         pass.training() ? probability_ : 0, mask(pass)});
  pass.run(ops::ApplyMask{mask(pass), pass.value(input_), pass.value(output())});
}

void Dropout::backward(Pass& pass) const {
  pass.run(ops::ApplyMask{mask(pass), pass.gradient(output()), pass.gradient(input_)});
}

}  // namespace snn
