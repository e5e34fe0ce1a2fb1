#include "graph/nodes/dropout.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

#include "core/ops/dropout.hpp"

namespace snn {

Dropout::Dropout(Graph& graph, ValueId input, double probability, int position, bool each_step)
    : Node("dropout", {input}),
      probability_(static_cast<float>(probability)),
      position_(position),
      each_step_(each_step),
      mask_(graph.add_slot(Slot::Kind::scratch)) {
  if (probability_ < 0 || probability_ >= 1) {
    throw InputError(
        fmt::format("its probability is {}; it must be at least 0 and under 1.", probability));
  }
  Signal signal = graph[input];
  signal.gain /= 1 - probability_;
  outputs = {graph.add_value(signal)};
}

Tensor Dropout::mask(Context& ctx) const {
  Tensor t = ctx.like(input(), SlotId::none, DType::bits);
  if (!each_step_) t.steps = 1;
  t.data = ctx.memory<Word>(mask_, t.rows() * t.words());
  t.gain = ctx.training() ? 1 / (1 - probability_) : 1;
  return t;
}

void Dropout::forward(Context& ctx) const {
  ctx.run(ops::DrawMask{Random(ctx.seed(), Purpose::dropout).stream(position_), ctx.clock(),
                        ctx.training() ? probability_ : 0, mask(ctx),
                        each_step_ ? ctx.first_step(input()) : 0});
  ctx.run(ops::ApplyMask{mask(ctx), ctx.value(input()), ctx.value(output())});
}

void Dropout::backward(Context& ctx) const {
  ctx.run(ops::ApplyMask{mask(ctx), ctx.gradient(output()), ctx.gradient(input())});
}

}  // namespace snn
