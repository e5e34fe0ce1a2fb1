// From a network's output to classes, over a whole sample or step by step.
#pragma once

#include <cstdint>
#include <vector>

#include "snn/model.hpp"

namespace snn {

enum class Confidence : std::uint8_t {
  probability,  ///< Each rate's share of their sum.
  softmax,
};

/// The mean over time of an output of shape [steps, ...], as [1, classes]; with a window, the means
/// of the `window` steps that end at each step, as [steps, classes].
Array rates(const Array& output, int window = 0);
/// For each row of rates.
Array confidences(const Array& rates, Confidence confidence);
/// The first of the largest in each row.
std::vector<int> predictions(const Array& rates);

}  // namespace snn
