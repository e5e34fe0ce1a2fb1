// One sound or series as a sample. It is read as unscaled features, perhaps cut, and then finished.
#pragma once

#include <filesystem>
#include <memory>

#include "datasets/signals/signal_reader.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// All of the signal, with Sequence::unscaled set. Its values are the forecast's columns at each
/// step, not yet moved ahead.
Sample read_sequence(SignalReader reader, const InputSpec& input);

/// The input at the rate at which the sample was read.
InputSpec at_rate_of(const Sample& sample, InputSpec input);
/// The time that a step covers, as Segment and the clips of a list count it.
double step_us(const Sample& sample, const InputSpec& input);
/// Its steps from `first` on, with their labels and values, and the segment that they cover.
Sample part_of(const Sample& whole, const InputSpec& input, int first, int steps);

/// The steps at the end of an unscaled sample that are only targets.
int horizon_of(const Sample& sample, const InputSpec& input);
/// Standardizes and codes an unscaled sample. A forecast's targets are scaled and moved ahead, and
/// the steps that then have none are dropped.
void finish_sequence(Sample& sample, std::shared_ptr<const InputSpec> input);

/// As load_sample(): finished if the input is_fitted(), and otherwise unscaled.
Sample sequence_sample(SignalReader reader, const InputSpec& input);

}  // namespace snn
