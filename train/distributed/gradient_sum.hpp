#pragma once

#include <cstddef>

#include "graph/executor.hpp"

namespace snn {

/// Makes the network's gradients those of the whole batch: the sum over its parts and over the
/// ranks.
class GradientSum {
 public:
  /// `ranks` may be null.
  GradientSum(Executor& network, int parts, Collective* ranks);

  static std::size_t bytes(const Executor& network, int parts);

  /// Enqueued after the backward pass of each part but the last.
  void keep();
  /// For the backward pass of the last part. The later layers' sums overlap the rest of that pass.
  [[nodiscard]] Context::GradientsDone finisher();

 private:
  void finish(Index first, Index last);

  Executor& network_;
  Collective* ranks_;
  Buffer<float> earlier_;
};

}  // namespace snn
