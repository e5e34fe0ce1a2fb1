// lava-dl's Input block: output = Q(input) * Q(weight) + Q(bias).
#pragma once

#include "core/quantizer.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

struct ScaleInput {
  Quantizer of_input;
  Quantizer of_parameters;
  const float* learned_weight;  ///< Null: `fixed_weight`.
  float fixed_weight;
  const float* learned_bias;  ///< Optional.
  Tensor input;
  Tensor output;
  float grid;  ///< If not 0, the output is cut to a multiple of this power of two.

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return input.features; }
  [[nodiscard]] SNN_INLINE float weight() const {
    return learned_weight != nullptr ? of_parameters(*learned_weight) : fixed_weight;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const float w = weight();
    const float b = learned_bias != nullptr ? of_parameters(*learned_bias) : 0;
    team.each(input.features, [&](int f) {
      const float x = of_input(input.value(row, f));
      output.set(row, f, grid != 0 ? grid * truncf(fmaf(x, w, b) / grid) : x * w + b);
    });
  }
};

struct ScaleInputGradient {
  ScaleInput made;  ///< Without its output.
  Tensor d_output;
  Tensor d_input;  ///< Optional.
  float* parts;    ///< [2, rows]: the gradients of the weight and of the bias.

  [[nodiscard]] SNN_INLINE Index tasks() const { return made.tasks(); }
  [[nodiscard]] SNN_INLINE int width() const { return made.width(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const auto x = [&](int f) { return made.input.value(row, f); };
    const auto d = [&](int f) { return d_output.real(row, f); };
    const auto passes = [&](const float* p) {
      return p != nullptr && !made.of_parameters.clamps(*p);
    };
    const float d_weight = team.sum(width(), [&](int f) { return d(f) * made.of_input(x(f)); });
    const float d_bias = team.sum(width(), d);
    team.once([&] {
      parts[row] = passes(made.learned_weight) ? d_weight : 0;
      parts[tasks() + row] = passes(made.learned_bias) ? d_bias : 0;
    });
    if (d_input.data == nullptr) return;
    const float w = made.weight();
    team.each(width(),
              [&](int f) { d_input.set(row, f, made.of_input.clamps(x(f)) ? 0 : w * d(f)); });
  }
};

}  // namespace snn::ops
