#pragma once

#include <cstddef>
#include <vector>

#include "graph/plan.hpp"

namespace snn {

/// Gives each slot an offset such that slots in use at the same time do not overlap, and returns
/// the bytes needed for all of them.
std::size_t place_slots(std::vector<Slot>& slots);

}  // namespace snn
