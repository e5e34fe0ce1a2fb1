// The steps of an input, in time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/ops/batch.hpp"
#include "snn/input_spec.hpp"

namespace snn {

/// In whole nanoseconds, so that a step of 0.1 ms is exactly 100 microseconds.
inline ops::Bins bins_of(const InputSpec& input) {
  return {std::max(std::round(input.dt_ms * 1e6), 1.0) / 1e3, input.binning};
}

/// The first whole microsecond that falls in `step` or a later one.
inline std::int64_t start_of_step(const ops::Bins& bins, Index step) {
  const double edge = static_cast<double>(step) - (bins.rule == Binning::round ? 0.5 : 0.0);
  auto t_us = static_cast<std::int64_t>(std::clamp(edge * bins.dt_us - 1, 0.0, 0x1p62));
  while (t_us < std::int64_t{1} << 52U && bins.step(static_cast<double>(t_us)) < step) ++t_us;
  return t_us;
}

}  // namespace snn
