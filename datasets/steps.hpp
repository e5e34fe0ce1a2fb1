// The times of spikes that are made here rather than recorded.
#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>

#include "snn/spec.hpp"

namespace snn {

/// Throws unless every step of the input has a time of its own. `key` begins the message.
void check_steps(const InputSpec& input, std::string_view key);

/// A quarter of the way into the step, where flooring and rounding agree.
inline std::uint32_t time_in_step(int step, const InputSpec& input) {
  return static_cast<std::uint32_t>(std::llround((step + 0.25) * input.dt_ms * 1000.0));
}

/// Stops short of the last half step, which binning by rounding would drop.
inline double latest_time_us(const InputSpec& input) {
  return (input.steps - 0.5) * (input.dt_ms * 1000.0) - 1.0;
}

}  // namespace snn
