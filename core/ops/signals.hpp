// Joining and resampling signals, of bits or numbers.
#pragma once

#include "core/ops/batch.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// output = first + second + offset. The output may be one of the inputs.
struct Sum {
  Tensor first;   ///< Optional.
  Tensor second;  ///< Optional.
  Tensor output;
  float offset = 0;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return output.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const auto term = [&](const Tensor& t, int f) {
      return t.data != nullptr ? t.value(row, f) : 0;
    };
    team.each(output.features,
              [&](int f) { output.set(row, f, term(first, f) + offset + term(second, f)); });
  }
};

/// output = signal * (offset + sign * gate)
struct Gate {
  Tensor gate;
  Tensor signal;
  float offset, sign;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    if (output.type == DType::bits) {
      const Word flip = sign < 0 ? ~Word{0} : 0;
      team.each(output.words(), [&](int w) {
        output.row<Word>(row)[w] = signal.row<Word>(row)[w] & (gate.row<Word>(row)[w] ^ flip);
      });
      return;
    }
    team.each(output.features, [&](int f) {
      output.set(row, f, signal.value(row, f) * (offset + sign * gate.value(row, f)));
    });
  }
};

/// Each pixel of the output has the channels of `first`, then those of `second`.
struct Concat {
  Tensor first;
  Tensor second;
  int first_channels;
  int second_channels;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    fill_row(team, output, row, [&](int f) {
      const int pixel = f / (first_channels + second_channels);
      const int c = f - pixel * (first_channels + second_channels);
      return c < first_channels ? first.value(row, pixel * first_channels + c)
                                : second.value(row, pixel * second_channels + c - first_channels);
    });
  }
};

/// The output has `channels` of each pixel's `input_channels`, from `first` on.
struct Slice {
  Tensor input;
  int input_channels;
  int first;
  int channels;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return output.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    team.each(output.features, [&](int f) {
      output.set(row, f, input.real(row, f / channels * input_channels + first + f % channels));
    });
  }
};

/// output[t] = the sum of input[factor * t + j] over j < factor, divided by the factor.
struct Decimate {
  Batch batch;
  int factor;
  Tensor input;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return output.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const Index first = row / output.batch * factor;
    const Index b = row % output.batch;
    team.accumulate(
        output.features,
        static_cast<int>(
            clamped<Index>(batch.length(static_cast<int>(b), input.steps) - first, 0, factor)),
        [&](int f, int j) { return input.value((first + j) * input.batch + b, f); },
        [&](int f, float total) { output.set(row, f, total / static_cast<float>(factor)); });
  }
};

/// The adjoint of Decimate.
struct Repeat {
  Batch batch;
  int factor;
  Tensor d_output;
  Tensor d_input;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return d_input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return d_input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const Index from = row / d_input.batch / factor * d_input.batch + row % d_input.batch;
    const bool counts = batch.counts(row, d_input);
    team.each(d_input.features, [&](int f) {
      d_input.set(row, f, counts ? d_output.real(from, f) / static_cast<float>(factor) : 0);
    });
  }
};

}  // namespace snn::ops
