// Axonal delays, which move signals in time.
#pragma once

#include "core/tensor.hpp"

namespace snn::ops {

struct Delays {
  const float* ms;  ///< One for each channel.
  int channels;
  float steps_per_ms;
  int longest;  ///< In steps.

  [[nodiscard]] SNN_INLINE int steps(int feature) const {
    // In this order a NaN, from a run that diverges, becomes 0.
    return static_cast<int>(
        min(max(0.0F, ms[feature % channels] * steps_per_ms), static_cast<float>(longest)));
  }
};

/// output[t] = input[t + direction * delay]: -1 delays a signal, +1 is the adjoint.
struct Shift {
  Delays delays;
  int direction;
  Tensor input;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const int t = static_cast<int>(row / output.batch);
    fill_row(team, output, row, [&](int f) {
      const int offset = direction * delays.steps(f);
      const bool stored = t + offset >= -input.history && t + offset < input.steps;
      return stored ? input.value(row + Index{offset} * input.batch, f) : 0.0F;
    });
  }
};

/// parts[b, f] = the sum over t of d_output[t] * (output[t - 1] - output[t]).
struct DelayGradient {
  Tensor output;
  Tensor d_output;
  float* parts;

  static constexpr int block = 128;
  [[nodiscard]] SNN_INLINE int blocks() const { return ceil_div(output.features, block); }
  [[nodiscard]] SNN_INLINE Index tasks() const { return Index{output.batch} * blocks(); }
  [[nodiscard]] SNN_INLINE static int width() { return block; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index b = task / blocks();
    const int first = static_cast<int>(task % blocks()) * block;
    team.accumulate(
        min(block, output.features - first), output.steps,
        [&](int i, int t) {
          const Index row = Index{t} * output.batch + b;
          const float before =
              t > -output.history ? output.value(row - output.batch, first + i) : 0.0F;
          return d_output.real(row, first + i) * (before - output.value(row, first + i));
        },
        [&](int i, float total) { parts[b * output.features + first + i] = total; });
  }
};

}  // namespace snn::ops
