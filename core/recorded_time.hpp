// How the steps of a network map to the time of the recording that it plays.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "snn/input_spec.hpp"

namespace snn {

/// FrontEnd::features, never `automatic`.
inline Features features_of(const InputSpec& input) {
  if (input.front_end.features != Features::automatic) return input.front_end.features;
  return input.kind == InputKind::sound ? Features::log_mel : Features::none;
}

/// Whether a step is a row of a signal whose rate is known.
inline bool steps_are_timed_rows(const InputSpec& input) {
  return input.takes_sequences() && features_of(input) == Features::none &&
         input.front_end.rate_hz > 0;
}

/// How much of a recording one step plays. For timed rows it is their spacing, and InputSpec::dt_ms
/// is only the unit of the network's own times.
inline double recorded_step_ms(const InputSpec& input) {
  return steps_are_timed_rows(input) ? 1000 / input.front_end.rate_hz : input.dt_ms;
}

/// The units of `factor` steps in `ms` of a recording, if they are a whole number. Timed rows are
/// counted to the nearest, because few rates divide a round time.
inline std::optional<std::int64_t> whole_units(double ms, const InputSpec& input, int factor = 1) {
  const double units = std::min(ms / (factor * recorded_step_ms(input)), 1e12);
  const bool is_whole = std::abs(units - std::round(units)) <= 1e-6 + 1e-12 * units;
  if (units > 0.5 && (is_whole || steps_are_timed_rows(input))) return std::llround(units);
  return std::nullopt;
}

}  // namespace snn
