// The part of a learning-rate schedule that changes at each update.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "core/portable.hpp"

namespace snn::ops {

/// A linear warm-up, or a whole one-cycle schedule. docs/equations.md has the equations.
struct RateCurve {
  bool one_cycle = false;
  double initial_rate = 0, peak_rate = 0, final_rate = 0;
  double warmup_epochs = 0;
  int epochs = 1;

  /// The rate after `step` of a run's `updates`. `of_epoch` holds where the curve does not.
  [[nodiscard]] SNN_INLINE double at(std::int64_t step, std::int64_t updates,
                                     double of_epoch) const {
    const auto done = static_cast<double>(step);
    const double warmup = warmup_epochs * (static_cast<double>(updates) / epochs);
    if (!one_cycle)
      return done < warmup ? initial_rate + (peak_rate - initial_rate) * done / warmup : of_epoch;
    const double top = warmup - 1;  // As in PyTorch, the warm-up's last update has the peak.
    if (done < top) return anneal(initial_rate, peak_rate, done / top);
    const double fall = static_cast<double>(updates) - warmup;
    return anneal(peak_rate, final_rate, fall > 0 ? min((done - top) / fall, 1.0) : 0);
  }

  SNN_INLINE static double anneal(double from, double to, double progress) {
    return to + (from - to) * (1 + cos(std::numbers::pi * progress)) / 2;
  }
};

}  // namespace snn::ops
