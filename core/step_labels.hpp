// Which steps of a sample are scored, and by which label: the one rule for training and playback.
#pragma once

#include <cmath>
#include <span>

#include "core/portable.hpp"
#include "snn/model.hpp"

namespace snn {

/// From Model::start_ms to stop_ms, in steps of an output that has this time factor.
struct ScoredRegion {
  Index start = 0;
  Index stop = 0;

  ScoredRegion() = default;
  ScoredRegion(const Model& model, int time_factor)
      : start(std::llrint(model.start_ms / (model.network.input.dt_ms * time_factor))),
        stop(
            std::llrint(model.stop_ms.value_or(1e15) / (model.network.input.dt_ms * time_factor))) {
  }

  [[nodiscard]] bool holds(Index step) const { return step >= start && step < stop; }
};

/// The label of a step of the output, which covers `time_factor` steps of the input: that of the
/// last of these. Without `step_labels`, each step has the sample's `label`. -1 stands for none.
inline int label_of_step(std::span<const int> step_labels, int label, Index step, int time_factor,
                         Index length) {
  if (step * time_factor >= length) return -1;
  const Index last = min((step + 1) * time_factor, length) - 1;
  if (step_labels.empty()) return label;
  return last < std::ssize(step_labels) ? step_labels[last] : -1;
}

}  // namespace snn
