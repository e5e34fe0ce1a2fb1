// Which steps of a sample have a label: the one rule for training and evaluation.
#pragma once

#include <span>

#include "core/portable.hpp"

namespace snn {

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
