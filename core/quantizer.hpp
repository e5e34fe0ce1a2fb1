#pragma once

#include <cmath>

#include "core/portable.hpp"

namespace snn {

/// Rounds to the nearest multiple of a step, with ties to even, within a range.
struct Quantizer {
  float step = 0;    ///< 0: numbers stay as they are.
  float lowest = 0;  ///< In steps.
  float highest = 0;
  const float* fitted = nullptr;  ///< If not null, the step is this number on the device.

  /// Loihi's weights, the even integers from -256 to 254, divided by `scale`.
  static Quantizer chip(double scale = 1) { return {static_cast<float>(2 / scale), -128, 127}; }
  /// Signed integers, or with one bit -1 and 1, times a step that is yet to be `fitted`.
  static Quantizer of_bits(int bits) {
    const auto half = static_cast<float>(1 << (bits - 1));
    return {1, -half, max(half - 1, 1.0F)};
  }

  [[nodiscard]] SNN_INLINE float operator()(float x) const {
    if (step == 0) return x;
    const float size = fitted != nullptr ? *fitted : step;
    if (lowest == -1) return x < 0 ? -size : size;
    return size * clamped(rintf(x / size), lowest, highest);
  }

  /// For a fixed step.
  [[nodiscard]] SNN_INLINE bool clamps(float x) const {
    return step != 0 && (rintf(x / step) < lowest || rintf(x / step) > highest);
  }
};

}  // namespace snn
