// From the numbers of a sample to the input of a network. Playback does it here, on the host, and
// training in core/ops/fill_numbers.hpp, with the same arithmetic.
#pragma once

#include <vector>

#include "core/ops/fill_numbers.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// One for each channel. Throws InputError if InputSpec::mean or deviation has another length.
std::vector<ops::ChannelScale> channel_scales(const InputSpec& input);

/// Throws InputError if the sample has numbers and the input takes events, or the other way round,
/// or if its numbers have another shape.
void check_kind(const Sample& sample, const InputSpec& input);

/// What the network gets in `steps` steps from `first` on, as [steps, channels, height, width].
Array input_frames(const Numbers& numbers, const InputSpec& input, Index first, int steps);

}  // namespace snn
