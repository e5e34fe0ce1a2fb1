#pragma once

#include <map>
#include <span>

#include "snn/simulator.hpp"

namespace snn::viz {

/// Counts the labelled samples by label and prediction, which may be no_prediction.
std::map<std::pair<int, int>, int> confusion_of(const Model& model, std::span<const Sample> samples,
                                                const Device& device);

}  // namespace snn::viz
