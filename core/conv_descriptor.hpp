// Which inputs feed which outputs, for dense layers, convolutions, pooling and their adjoints.
#pragma once

#include "core/portable.hpp"

namespace snn {

struct Axis {
  int in = 1;
  int out = 1;
  int kernel = 1;
  int stride = 1;
  int padding = 0;
  int dilation = 1;
  bool transposed = false;

  /// The input position that tap k connects to output position o, or -1.
  [[nodiscard]] SNN_INLINE int source(int o, int k) const {
    int i = transposed ? o + padding - k * dilation : o * stride - padding + k * dilation;
    if (transposed && stride != 1) i = i % stride == 0 ? i / stride : -1;
    return i >= 0 && i < in ? i : -1;
  }

  [[nodiscard]] SNN_INLINE Axis reversed() const {
    return {out, in, kernel, stride, padding, dilation, !transposed};
  }
};

/// out[pixel, n] = sum over tap and c of in[source(pixel, tap), c] * weight[tap, c, n].
/// A dense layer has one pixel and one tap. With groups, c counts within the group of output n.
struct ConvDescriptor {
  Axis y;
  Axis x;
  int in_channels = 1;
  int out_channels = 1;
  int groups = 1;

  [[nodiscard]] SNN_INLINE int taps() const { return y.kernel * x.kernel; }
  [[nodiscard]] SNN_INLINE int in_pixels() const { return y.in * x.in; }
  [[nodiscard]] SNN_INLINE int out_pixels() const { return y.out * x.out; }
  /// Inputs of one output: the rows of the weight matrix.
  [[nodiscard]] SNN_INLINE int fan_in() const { return taps() * (in_channels / groups); }
  [[nodiscard]] SNN_INLINE Index weights() const { return Index{fan_in()} * out_channels; }
  [[nodiscard]] SNN_INLINE bool dense() const {
    return taps() == 1 && in_pixels() == 1 && out_pixels() == 1 && y.padding + x.padding == 0 &&
           groups == 1;
  }

  /// The input pixel that a tap connects to an output pixel, or -1.
  [[nodiscard]] SNN_INLINE int source(int pixel, int tap) const {
    const int row = y.source(pixel / x.out, tap / x.kernel);
    const int column = x.source(pixel % x.out, tap % x.kernel);
    return row < 0 || column < 0 ? -1 : row * x.in + column;
  }

  /// The same connections, from the outputs to the inputs.
  [[nodiscard]] SNN_INLINE ConvDescriptor reversed() const {
    return {y.reversed(), x.reversed(), out_channels, in_channels, groups};
  }
};

}  // namespace snn
