// Operations that change each value by itself, or that join two signals.
#pragma once

#include <cmath>

#include "core/quantizer.hpp"
#include "deploy/c/runtime/signals.hpp"

namespace snn::embedded {

/// Starts a step of the output, with value(i) as feature i.
template <class T, class Value>
void fill(const Signal<T>& output, const Value& value) {
  const Row<T> row = output.next();
  for (int i = 0; i < row.size; ++i) row.set(i, value(i));
}

template <class T>
void copy(const Signal<T>& input, const Signal<float>& output) {
  fill(output, [x = input[0]](int i) { return x[i]; });
}

/// A bias or a norm: scale * x + shift, with a pair for each channel. `scales` may be null.
inline void shift_channels(const float* scales, const float* shifts, int channels,
                           const Signal<float>& input, const Signal<float>& output) {
  const float* x = input[0].data;
  float* y = output.next().data;
  for (int first = 0; first < output.size; first += channels) {
    for (int c = 0; c < channels; ++c)
      y[first + c] = (scales != nullptr ? scales[c] * x[first + c] : x[first + c]) + shifts[c];
  }
}

/// Q(x) * weight + bias.
struct Scaling {
  Quantizer of_input;
  float weight;
  float bias;
  float grid;  ///< If not 0, the result is cut to a multiple of it.
};

template <class T>
void scale(const Scaling& s, const Signal<T>& input, const Signal<float>& output) {
  fill(output, [&s, row = input[0]](int i) {
    const float x = s.of_input(row[i]);
    return s.grid != 0 ? s.grid * truncf(fmaf(x, s.weight, s.bias) / s.grid)
                       : x * s.weight + s.bias;
  });
}

template <class A, class B>
void sum(float offset, const Signal<A>& first, const Signal<B>& second,
         const Signal<float>& output) {
  fill(output, [offset, a = first[0], b = second[0]](int i) { return a[i] + offset + b[i]; });
}

/// signal * gate or, if `inverted`, signal * (1 - gate).
template <class A, class B, class T>
void gate(bool inverted, const Signal<A>& gates, const Signal<B>& signal, const Signal<T>& output) {
  fill(output, [inverted, g = gates[0], x = signal[0]](int i) {
    return x[i] * (inverted ? 1 - g[i] : g[i]);
  });
}

/// Each pixel of the output has the channels of `first`, then those of `second`.
template <class A, class B, class T>
void concat(int pixels, const Signal<A>& first, const Signal<B>& second, const Signal<T>& output) {
  const Row<T> row = output.next_cleared();
  const int a = first.size / pixels;
  const int b = second.size / pixels;
  first.each([&](int i, float x) { row.set(i + i / a * b, x); });
  second.each([&](int i, float x) { row.set(i + (i / b + 1) * a, x); });
}

}  // namespace snn::embedded
