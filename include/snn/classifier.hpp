// From a network's output to classes, over a whole sample or step by step.
#pragma once

#include <span>
#include <vector>

#include "snn/model.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// In place of a class, when all outputs tie. It is never a right answer.
inline constexpr int no_prediction = -1;

/// How to read the class from a network that was trained with this loss.
Decoding decoding_of(const LossSpec& loss);

/// The mean over time of an output of shape [steps, ...], as [1, classes]; with a window, the means
/// of the `window` steps that end at each step, as [steps, classes].
Array mean_rates(const Array& output, int window = 0);
/// For each row of rates.
Array class_confidences(const Array& rates, Confidence confidence);
/// The first of the largest scores, or no_prediction if all are equal, as those of a silent network
/// are. A lone score is compared with 0.
int predicted_class(std::span<const double> scores);
/// The same for each row.
std::vector<int> predicted_classes(const Array& rates);

}  // namespace snn
