#pragma once

#include <map>
#include <span>

#include "snn/simulator.hpp"

namespace snn::viz {

using Confusion = std::map<std::pair<int, int>, std::int64_t>;

/// Counts the labelled samples, or with Decoding::each_step their steps, by label and prediction,
/// which may be no_prediction.
Confusion confusion_of(const Model& model, std::span<const Sample> samples, const Device& device);

}  // namespace snn::viz
