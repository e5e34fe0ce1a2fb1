#pragma once

#include "snn/spec.hpp"

namespace snn {

/// The fewest steps that every layer takes a whole number of its own for.
int common_time_factor(const NetworkSpec& network);

}  // namespace snn
