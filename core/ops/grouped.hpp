// Grouped and depthwise convolutions, where a back end has nothing faster for them.
#pragma once

#include "core/ops/kernels.hpp"

namespace snn::ops {

/// A grouped convolution or, with the descriptor reversed, the gradient of its input.
struct GroupedProduct {
  ConvDescriptor descriptor;
  Weights weights;
  bool reversed;
  Tensor input;
  Tensor output;

  explicit GroupedProduct(const SynapseForward& op)
      : descriptor(op.descriptor),
        weights(op.weights),
        reversed(false),
        input(op.input),
        output(op.current) {}
  explicit GroupedProduct(const SynapseBackward& op)
      : descriptor(op.descriptor.reversed()),
        weights(op.weights),
        reversed(true),
        input(op.d_current),
        output(op.d_input) {}

  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows() * descriptor.out_pixels(); }
  [[nodiscard]] SNN_INLINE int width() const { return descriptor.out_channels; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const ConvDescriptor& w = descriptor;
    const Index row = task / w.out_pixels();
    const auto pixel = static_cast<int>(task % w.out_pixels());
    const int inputs = w.in_channels / w.groups;
    const int outputs = w.out_channels / w.groups;
    const Index pitch = Weights::pitch(weights.type, reversed ? w.in_channels : w.out_channels);
    const auto put = [&](int n, float total) {
      output.set(row, pixel * w.out_channels + n, total);
    };
    const auto term = [&](int source, int channel, Index weight) {
      return input.value(row, source * w.in_channels + channel) *
             load_real(weights.data, weights.type, weight);
    };
    if (inputs == 1 && outputs == 1) {  // Without an inner loop, a CPU takes many channels at once.
      const auto depthwise = [&](int n, int tap) {
        const int source = w.source(pixel, tap);
        return source < 0 ? 0 : term(source, n, tap * pitch + n);
      };
      team.accumulate(w.out_channels, w.taps(), depthwise, put);
      return;
    }
    const auto of_tap = [&](int n, int tap) {
      const int source = w.source(pixel, tap);
      const int first = n / outputs * inputs;
      const Index weight = reversed ? (Index{tap} * outputs + n % outputs) * pitch + first
                                    : Index{tap} * inputs * pitch + n;
      float total = 0;
      for (int c = 0; c < inputs && source >= 0; ++c)
        total += term(source, first + c, weight + c * (reversed ? 1 : pitch));
      return total;
    };
    team.accumulate(w.out_channels, w.taps(), of_tap, put);
  }
};

/// Writes parts() partial sums of the weights' gradient to the workspace, for a SumRows.
struct GroupedGradient {
  SynapseGradient op;

  [[nodiscard]] SNN_INLINE int parts() const {
    return static_cast<int>(min<Index>(ceil_div(2048, op.descriptor.fan_in()), op.input.rows()));
  }
  [[nodiscard]] std::size_t workspace_bytes() const {
    return parts() * op.descriptor.weights() * sizeof(float);
  }
  [[nodiscard]] SNN_INLINE float* sums() const { return static_cast<float*>(op.workspace); }
  [[nodiscard]] SNN_INLINE Index tasks() const { return Index{parts()} * op.descriptor.fan_in(); }
  [[nodiscard]] SNN_INLINE int width() const { return op.descriptor.out_channels; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const ConvDescriptor& w = op.descriptor;
    const int inputs = w.in_channels / w.groups;
    const int outputs = w.out_channels / w.groups;
    const Index part = task / w.fan_in();
    const auto weight_row = static_cast<int>(task % w.fan_in());
    const Index first = op.input.rows() * part / parts();
    const Index last = op.input.rows() * (part + 1) / parts();
    const auto term = [&](int n, int k) {
      const int pixel = k % w.out_pixels();
      const int source = w.source(pixel, weight_row / inputs);
      const int channel = n / outputs * inputs + weight_row % inputs;
      const Index row = first + k / w.out_pixels();
      return source < 0 ? 0
                        : op.input.value(row, source * w.in_channels + channel) *
                              op.d_current.real(row, pixel * w.out_channels + n);
    };
    team.accumulate(w.out_channels, static_cast<int>(last - first) * w.out_pixels(), term,
                    [&](int n, float total) { sums()[task * w.out_channels + n] = total; });
  }
};

}  // namespace snn::ops
