#pragma once

#include <map>
#include <span>
#include <utility>

#include "snn/simulator.hpp"

namespace snn::viz {

/// Samples by label and prediction, which may be no_prediction.
using Confusion = std::map<std::pair<int, int>, int>;

/// Of those samples that have labels.
Confusion confusion_of(const Model& model, std::span<const Sample> samples, const Device& device);

}  // namespace snn::viz
