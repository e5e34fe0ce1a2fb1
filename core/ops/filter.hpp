// Banks of FIR filters over time. Feature f through filter m is output feature m * features + f.
#pragma once

#include "core/tensor.hpp"

namespace snn::ops {

struct FilterBank {
  const float* taps;  ///< [filters, length]
  int filters;
  int length;
};

/// output[t] = the sum over j of taps[j] * input[t - j].
struct FilterForward {
  FilterBank bank;
  Tensor input;
  Tensor output;

  [[nodiscard]] SNN_INLINE Index tasks() const { return input.rows() * bank.filters; }
  [[nodiscard]] SNN_INLINE int width() const { return input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index row = task / bank.filters;
    const int filter = static_cast<int>(task % bank.filters);
    const float* taps = bank.taps + Index{filter} * bank.length;
    const int t = static_cast<int>(row / input.batch);
    team.accumulate(
        input.features, min(bank.length, t + 1 + input.history),
        [&](int f, int j) { return taps[j] * input.real(row - Index{j} * input.batch, f); },
        [&](int f, float total) { output.set(row, filter * input.features + f, total); });
  }
};

/// d_input[t] = the sum over filters and j of taps[j] * d_output[t + j]. d_output may have more
/// steps than d_input.
struct FilterBackward {
  FilterBank bank;
  Tensor d_output;
  Tensor d_input;

  [[nodiscard]] SNN_INLINE Index tasks() const { return d_input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return d_input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const int length = min(bank.length, d_output.steps - static_cast<int>(row / d_input.batch));
    team.accumulate(
        d_input.features, length * bank.filters,
        [&](int f, int term) {
          const int filter = term < length ? 0 : term / length;
          const int j = term - filter * length;
          return bank.taps[filter * bank.length + j] *
                 d_output.real(row + Index{j} * d_input.batch, filter * d_input.features + f);
        },
        [&](int f, float total) { d_input.set(row, f, total); });
  }
};

/// parts[t, filter, j] = the sum over batch and features of d_output[t] * input[t - j].
struct FilterGradient {
  FilterBank bank;
  Tensor input;
  Tensor d_output;
  float* parts;

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return Index{input.steps} * bank.filters * bank.length;
  }
  [[nodiscard]] SNN_INLINE int width() const { return input.features / 4; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index j = task % bank.length;
    const int first = static_cast<int>(task / bank.length % bank.filters) * input.features;
    const Index t = task / bank.length / bank.filters;
    float total = 0;
    for (int b = 0; b < input.batch && t - j >= -input.history; ++b) {
      const Index row = t * input.batch + b;
      total += team.sum(input.features, [&](int f) {
        return d_output.real(row, first + f) * input.real(row - j * input.batch, f);
      });
    }
    team.once([&] { parts[task] = total; });
  }
};

}  // namespace snn::ops
