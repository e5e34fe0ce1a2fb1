#pragma once

#include <map>
#include <span>

#include "snn/simulator.hpp"

namespace snn::viz {

/// Small enough to stay in a CPU's cache, and to fit on a GPU beside the trainer.
SimulatorOptions playback_sizes(const Model& model, const Device& device);
void play_from_rest(Simulator& simulator, std::span<const Sample> batch, int steps, int chunk);

using Confusion = std::map<std::pair<int, int>, std::int64_t>;

/// Counts the labelled samples, or with Decoding::each_step their steps, by label and prediction,
/// which may be no_prediction.
Confusion confusion_of(const Model& model, std::span<const Sample> samples, const Device& device);

}  // namespace snn::viz
