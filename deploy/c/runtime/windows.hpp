// Pooling and other fixed connections. Each goes from the inputs that are not 0 to their outputs.
#pragma once

#include <cmath>

#include "core/conv_descriptor.hpp"
#include "deploy/c/runtime/signals.hpp"

namespace snn::embedded {

/// Calls visit(tap, output pixel) for each window that holds an input pixel.
template <class Visit>
void each_target(const ConvDescriptor& window, int pixel, const Visit& visit) {
  const Axis y = window.y.reversed();
  const Axis x = window.x.reversed();
  for (int ky = 0; ky < y.kernel; ++ky) {
    const int row = y.source(pixel / x.out, ky);
    for (int kx = 0; row >= 0 && kx < x.kernel; ++kx) {
      const int column = x.source(pixel % x.out, kx);
      if (column >= 0) visit(ky * x.kernel + kx, row * x.in + column);
    }
  }
}

/// Calls visit(output feature) for each window of its own channel that holds a feature.
template <class Visit>
void each_pooled(const ConvDescriptor& window, int feature, const Visit& visit) {
  const int channels = window.in_channels;
  each_target(window, feature / channels,
              [&](int /*tap*/, int pixel) { visit(pixel * channels + feature % channels); });
}

inline void multiply(const Row<float>& row, float factor) {
  for (int i = 0; factor != 1 && i < row.size; ++i) row.data[i] *= factor;
}

/// The weighted sum of each window.
template <class T>
void pool(const ConvDescriptor& window, float weight, const Signal<T>& input,
          const Signal<float>& output) {
  const Row<float> sums = output.next_cleared();
  input.each([&](int feature, float x) {
    each_pooled(window, feature, [&](int to) { sums.add(to, x); });
  });
  multiply(sums, weight);
}

template <class T>
void max_pool(const ConvDescriptor& window, const Signal<T>& input, const Signal<T>& output) {
  const Row<T> largest = output.next_cleared();
  const auto offer = [&](int feature, float x) {
    each_pooled(window, feature, [&](int to) { largest.set(to, max(largest[to], x)); });
  };
  if constexpr (Row<T>::binary) {
    input.each(offer);
  } else {
    const Row<T> row = input[0];
    for (int i = 0; i < largest.size; ++i) largest.set(i, -INFINITY);
    for (int i = 0; i < row.size; ++i) offer(i, row[i]);
  }
}

/// Each input goes to `fan` outputs, which `targets` counts from 1; 0 stands for none.
template <class Place, class T>
void scatter(const Place* targets, int fan, float weight, const Signal<T>& input,
             const Signal<float>& output) {
  const Row<float> sums = output.next_cleared();
  input.each([&](int feature, float x) {
    for (int k = 0; k < fan; ++k) {
      const auto to = static_cast<int>(targets[feature * fan + k]);
      if (to > 0) sums.add(to - 1, x);
    }
  });
  multiply(sums, weight);
}

}  // namespace snn::embedded
