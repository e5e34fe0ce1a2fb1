// Frames that count the events of a whole recording, as SpikingJelly's data sets make them.
#pragma once

#include "snn/dataset.hpp"

namespace snn {

/// The input for which events are made that make_frames() is to get. Without InputSpec::frames,
/// both of these return `input`.
InputSpec before_framing(InputSpec input);
/// The same for reading a recording, of which no event comes too late.
InputSpec reading_for_frames(InputSpec input);

/// Replaces the sample's events by numbers, if the input has InputSpec::frames.
void make_frames(Sample& sample, const InputSpec& input);

}  // namespace snn
