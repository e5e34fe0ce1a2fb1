// How the steps of a network map to the time of the recording that it plays.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "snn/input_spec.hpp"

namespace snn {

/// The units of `factor` steps in `ms` of a recording, if they are a whole number. Timed rows are
/// counted to the nearest, because few rates divide a round time.
inline std::optional<std::int64_t> whole_units(double ms, const InputSpec& input, int factor = 1) {
  const double units = std::min(ms / (factor * recorded_step_ms(input)), 1e12);
  const bool is_whole = std::abs(units - std::round(units)) <= 1e-6 + 1e-12 * units;
  if (units > 0.5 && (is_whole || steps_are_timed_rows(input))) return std::llround(units);
  return std::nullopt;
}

}  // namespace snn
