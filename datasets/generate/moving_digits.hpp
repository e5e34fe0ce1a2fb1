#pragma once

#include <vector>

#include "core/random.hpp"
#include "snn/dataset.hpp"

namespace snn {

inline constexpr int digit_count = 10;

/// What a noisy event camera sees of a bright digit, written in a random hand, that drifts about
/// before a dark wall. Its speed is fixed per step, so the density does not depend on the length.
std::vector<Spike> film_digit(int digit, const InputSpec& input, const Random& random);

}  // namespace snn
