// A delay for each weight (Hammouamri, Khalfaoui-Hassani and Masquelier, 2024). The input is
// unfolded into a copy for each delay, and a weight is spread over its copies as a Gaussian.
#pragma once

#include <cmath>

#include "core/ops/batch.hpp"
#include "core/ops/weights.hpp"

namespace snn::ops {

/// output[t, d * pitch + f] = input[t - d, f], with zeros in the padding.
struct Unfold {
  Tensor input;
  Tensor output;

  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return static_cast<int>(output.row_bytes() / 4); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const auto length = static_cast<int>(input.row_bytes() / 4);
    const int used = input.type == DType::bits ? length : input.features;
    const Index oldest = row / output.batch + input.history;
    team.each(width(), [&](int i) {
      const int d = i / length;
      const int k = i - d * length;
      const bool there = d <= oldest && k < used;
      output.row<Word>(row)[i] = there ? input.row<Word>(row - Index{d} * input.batch)[k] : 0;
    });
  }
};

/// The adjoint of Unfold. d_output may have more steps than d_input.
struct Fold {
  Tensor d_output;
  Tensor d_input;

  [[nodiscard]] SNN_INLINE Index tasks() const { return d_input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return d_input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const int pitch = d_input.pitch();
    const int later = d_output.steps - static_cast<int>(row / d_input.batch);
    team.accumulate(
        d_input.features, min(d_output.features / pitch, later),
        [&](int f, int d) { return d_output.real(row + Index{d} * d_input.batch, d * pitch + f); },
        [&](int f, float total) { d_input.set(row, f, total); });
  }
};

/// How the weights are spread over the delays 0 ... taps - 1.
struct Gaussians {
  static constexpr float narrowing_share = 0.8F;  ///< Of the run.

  const float* weights;  ///< [inputs, outputs], as are the delays.
  const float* delays_ms;
  int inputs, pitch, outputs, taps;
  float steps_per_ms;
  float first_deviation;
  Quantizer quantizer;
  const Clock* clock;  ///< Null outside training.

  /// The standard deviation in steps. It shrinks geometrically from the first to half a
  /// step, and is then 0, for the nearest whole delay.
  [[nodiscard]] SNN_INLINE float deviation() const {
    if (clock == nullptr) return 0;
    const float progress = static_cast<float>(clock->step) /
                           (narrowing_share * static_cast<float>(max<Index>(clock->last_step, 1)));
    const float first = max(first_deviation, 0.5F);
    return progress < 1 ? first * powf(0.5F / first, progress) : 0;
  }

  /// The shares of one weight.
  struct Bell {
    float centre, rate, scale;

    [[nodiscard]] SNN_INLINE float offset(int d) const { return static_cast<float>(d) - centre; }
    [[nodiscard]] SNN_INLINE float at(int d) const {
      if (rate == 0) return offset(d) == 0 ? 1 : 0;
      return scale * expf(-rate * offset(d) * offset(d));
    }
  };

  [[nodiscard]] SNN_INLINE Bell bell(Index i, float sigma) const {
    // In this order a NaN, from a run that diverges, becomes 0.
    const float centre = min(max(0.0F, delays_ms[i] * steps_per_ms), static_cast<float>(taps - 1));
    if (sigma == 0) return {rintf(centre), 0, 1};
    const Bell raw{centre, 0.5F / (sigma * sigma), 1};
    float total = 0;
    for (int d = 0; d < taps; ++d) total += raw.at(d);
    return {centre, raw.rate, 1 / total};
  }

  [[nodiscard]] SNN_INLINE Index place(int d, Index i) const {
    return Index{d} * pitch * outputs + i;
  }
};

struct GaussianWeights {
  Gaussians g;
  LowPrecisionCopy weight_copy;

  [[nodiscard]] SNN_INLINE Index tasks() const { return g.inputs; }
  [[nodiscard]] SNN_INLINE int width() const { return g.outputs; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const float sigma = g.deviation();
    team.each(g.outputs, [&](int n) {
      const Index i = row * g.outputs + n;
      const Gaussians::Bell bell = g.bell(i, sigma);
      const float w = g.quantizer(g.weights[i]);
      for (int d = 0; d < g.taps; ++d) weight_copy.store(g.place(d, i), w * bell.at(d));
    });
  }
};

struct GaussianGradient {
  Gaussians g;
  const float* d_weight_copy;
  float* d_weights;
  float* d_delays;

  [[nodiscard]] SNN_INLINE Index tasks() const { return g.inputs; }
  [[nodiscard]] SNN_INLINE int width() const { return g.outputs; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const float sigma = g.deviation();
    team.each(g.outputs, [&](int n) {
      const Index i = row * g.outputs + n;
      const Gaussians::Bell bell = g.bell(i, sigma);
      float d_weight = 0;
      float d_moment = 0;
      float mean_offset = 0;
      for (int d = 0; d < g.taps; ++d) {
        const float share = bell.at(d);
        d_weight += share * d_weight_copy[g.place(d, i)];
        d_moment += share * bell.offset(d) * d_weight_copy[g.place(d, i)];
        mean_offset += share * bell.offset(d);
      }
      d_weights[i] = d_weight;
      d_delays[i] = g.steps_per_ms * g.quantizer(g.weights[i]) * 2 * bell.rate *
                    (d_moment - mean_offset * d_weight);
    });
  }
};

}  // namespace snn::ops
