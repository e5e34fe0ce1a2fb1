#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "snn/error.hpp"
#include "snn/event_file.hpp"

namespace snn {

inline std::int64_t microseconds(double ms) { return std::llround(std::min(ms * 1e3, 0x1p61)); }

inline void check_times(const EventSelection& selection) {
  const double from_ms = selection.from_ms.value_or(0);
  if (!(from_ms >= 0)) throw InputError("--from-ms must be 0 or more.");
  if (selection.to_ms && !(*selection.to_ms > from_ms)) {
    throw InputError("--to-ms must be after --from-ms.");
  }
}

}  // namespace snn
