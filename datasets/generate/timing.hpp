#pragma once

#include <vector>

#include "core/random.hpp"
#include "snn/dataset.hpp"

namespace snn {

void check_timing(const GeneratorSpec& spec, const InputSpec& input, const Shape& output);

/// A sample of the class whose lag for each channel is drawn from `pattern`. Every channel fires in
/// repeats + noise_spikes different steps, and is as likely to fire in one step as in any other.
std::vector<Spike> timing_spikes(const GeneratorSpec& spec, const InputSpec& input,
                                 const Random& pattern, const Random& random);

}  // namespace snn
