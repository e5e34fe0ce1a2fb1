// What a front end does at each sample and step. The library and the C export both compile this
// file, so it allocates nothing. docs/front-ends.md has the equations.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/portable.hpp"

namespace snn::front_end {

/// The rows of the signal in a step. Steps end at the nearest row, so they never drift.
SNN_INLINE Index rows_of_step(Index step, double rows_per_step) {
  return llround(static_cast<double>(step + 1) * rows_per_step) -
         llround(static_cast<double>(step) * rows_per_step);
}

/// The feature of a mel band. power(k) is that of the bin with the band's k-th weight.
template <class Power>
SNN_INLINE float mel_level(const float* weights, int count, const Power& power, float floor) {
  float sum = 0;
  for (int k = 0; k < count; ++k) sum += weights[k] * power(k);
  return logf(sum + floor);
}

/// y[n] = gain * (x[n] - x[n - 2]) - a1 * y[n - 1] - a2 * y[n - 2]
struct BandPass {
  float gain = 0;
  float a1 = 0;
  float a2 = 0;
};

/// The state of a BandPass, in transposed direct form II.
struct Biquad {
  float first = 0;
  float second = 0;
  float sum = 0;  ///< Of the rectified output in this step.

  SNN_INLINE void filter(const BandPass& band, float x) {
    const float y = band.gain * x + first;
    first = second - band.a1 * y;
    second = -band.gain * x - band.a2 * y;
    sum += fabsf(y);
  }

  /// Returns the feature of a step of `rows` rows.
  SNN_INLINE float end_step(int rows, float floor) {
    const float level = logf(sum / static_cast<float>(rows) + floor);
    sum = 0;
    // In silence a filter would ring on in subnormal numbers, which are very slow.
    if (fabsf(first) + fabsf(second) < 1e-25F) first = second = 0;
    return level;
  }
};

/// The codings of a standardized feature z.
struct CodingRule {
  static constexpr float first_owed = 0.5F;

  float threshold = 0;
  float max_spikes = 0;
  float low = 0;  ///< The standardized feature that stands for 0.
  float high = 0;
  float latency_steps = 0;

  [[nodiscard]] SNN_INLINE float share(float z) const {
    return clamped((z - low) / (high - low), 0.0F, 1.0F);
  }

  /// The spikes that move `level` toward z, which are negative for a fall.
  SNN_INLINE float delta(float z, float& level) const {
    const float spikes = clamped(truncf((z - level) / threshold), -max_spikes, max_spikes);
    level += spikes * threshold;
    return spikes;
  }

  /// `owed` is the part of a spike that earlier steps have left.
  SNN_INLINE float rate(float z, float& owed) const {
    owed += share(z) * max_spikes;
    const float spikes = min(floorf(owed), max_spikes);
    owed -= spikes;
    return spikes;
  }

  [[nodiscard]] SNN_INLINE float latency(float z, Index step) const {
    return lroundf(share(z) * latency_steps) == step ? 1 : 0;
  }
};

}  // namespace snn::front_end
