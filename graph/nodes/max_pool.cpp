#include "graph/nodes/max_pool.hpp"

namespace snn {

std::optional<FusedBackward> MaxPool::as_fused_backward(Graph& graph) const {
  const auto overlaps = [](const Axis& axis) {
    return axis.out > 1 && axis.stride <= axis.dilation * (axis.kernel - 1);
  };
  if (overlaps(window_.y) || overlaps(window_.x)) return std::nullopt;
  const int runs = window_.in_channels / ops::FusedBackward::run;
  std::vector<int> targets(Index{window_.in_pixels()} * runs, -1);
  for (int pixel = 0; pixel < window_.out_pixels(); ++pixel) {
    for (int tap = 0; tap < window_.taps(); ++tap) {
      const int source = window_.source(pixel, tap);
      for (int r = 0; source >= 0 && r < runs; ++r) targets[source * runs + r] = pixel * runs + r;
    }
  }
  return FusedBackward{.currents = output(),
                       .runs = graph.add_constant(targets),
                       .winners = graph.add_slot(Slot::Kind::scratch)};
}

void MaxPool::backward(Context& ctx) const {
  if (const std::optional<FusedBackward>& fused = ctx.about(input()).fused_backward) {
    ctx.run(ops::MarkWinners{window_, ctx.value(input()),
                             ctx.like(input(), fused->winners, DType::bits)});
    return;
  }
  ctx.run(ops::MaxPoolBackward{window_, ctx.value(input()), ctx.gradient(output()),
                               ctx.gradient(input())});
}

}  // namespace snn
