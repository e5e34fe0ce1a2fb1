// The largest value in each window of each channel.
#pragma once

#include <cmath>

#include "core/conv_descriptor.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// The input feature that wins a window: the first of its largest values or, as in PyTorch, a NaN.
/// Every window must hold an input.
SNN_INLINE int winner(const ConvDescriptor& window, const Tensor& input, Index row, int output) {
  const int channels = window.in_channels;
  int best = -1;
  for (int tap = 0; tap < window.taps(); ++tap) {
    const int pixel = window.source(output / channels, tap);
    if (pixel < 0) continue;
    const int feature = pixel * channels + output % channels;
    const float x = input.value(row, feature);
    if (best < 0 || x > input.value(row, best) || std::isnan(x)) best = feature;
  }
  return best;
}

struct MaxPool {
  ConvDescriptor window;
  Tensor input;
  Tensor output;

  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    fill_row(team, output, row,
             [&](int f) { return input.value(row, winner(window, input, row, f)); });
  }
};

/// For windows that do not overlap: sets the bit of each input that wins one. The bits of inputs
/// that are in no window are undefined.
struct MarkWinners {
  ConvDescriptor window;
  Tensor input;
  Tensor winners;

  [[nodiscard]] SNN_INLINE Index tasks() const { return winners.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return winners.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const int channels = window.in_channels;
    const ConvDescriptor reversed = window.reversed();
    fill_row(team, winners, row, [&](int f) {
      int pixel = -1;
      for (int tap = 0; tap < window.taps() && pixel < 0; ++tap)
        pixel = reversed.source(f / channels, tap);
      const bool wins =
          pixel >= 0 && winner(window, input, row, pixel * channels + f % channels) == f;
      return wins ? 1.0F : 0.0F;
    });
  }
};

/// Each input gets the gradients of the windows that it has won.
struct MaxPoolBackward {
  ConvDescriptor window;
  Tensor input;
  Tensor d_output;
  Tensor d_input;

  [[nodiscard]] SNN_INLINE Index tasks() const { return d_input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return d_input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const int channels = window.in_channels;
    const ConvDescriptor reversed = window.reversed();
    team.each(d_input.features, [&](int f) {
      float total = 0;
      for (int tap = 0; tap < window.taps(); ++tap) {
        const int pixel = reversed.source(f / channels, tap);
        const int output = pixel * channels + f % channels;
        if (pixel >= 0 && winner(window, input, row, output) == f)
          total += d_output.real(row, output);
      }
      d_input.set(row, f, total);
    });
  }
};

}  // namespace snn::ops
