#include "train/distributed/gradient_sum.hpp"

#include "core/ops/reduce.hpp"

namespace snn {

GradientSum::GradientSum(Executor& network, int parts, Collective* ranks)
    : network_(network), ranks_(ranks) {
  if (parts > 1) earlier_ = {network.backend(), network.gradients().size()};
}

std::size_t GradientSum::bytes(const Executor& network, int parts) {
  return parts > 1 ? network.graph().parameter_floats() * sizeof(float) : 0;
}

void GradientSum::keep() {
  network_.backend().run(
      ops::Add{network_.gradients().data(), earlier_.data(), network_.graph().parameter_floats()});
}

Context::GradientsDone GradientSum::finisher() {
  if (ranks_ == nullptr && earlier_.size() == 0) return {};
  Index lowest = network_.graph().parameter_floats();
  Index left = 0;  // The end of what is not finished yet. Frozen layers at either end are left out.
  for (const Parameter& parameter : network_.graph().parameters()) {
    if (!parameter.learned) continue;
    lowest = min(lowest, parameter.offset);
    left = parameter.offset + parameter.count();
  }
  // A smaller sum takes about as long as one of this size.
  constexpr Index worthwhile = 1 << 14;
  const bool overlaps = ranks_ == nullptr || ranks_->enqueues();
  return [this, lowest, left, overlaps](Index first) mutable {
    first = max(first, lowest);
    const bool due = first == lowest || (overlaps && left - first >= worthwhile);
    if (!due || first >= left) return;
    finish(first, left);
    left = first;
  };
}

void GradientSum::finish(Index first, Index last) {
  Backend& backend = network_.backend();
  float* gradients = network_.gradients().data() + first;
  if (earlier_.size() > 0) {
    backend.after_all_streams([&] {
      backend.run(ops::Add{earlier_.data() + first, gradients, last - first});
      backend.zero(earlier_.data() + first, (last - first) * sizeof(float));
    });
  }
  if (ranks_ != nullptr) ranks_->sum(gradients, last - first);
}

}  // namespace snn
