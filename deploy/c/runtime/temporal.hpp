// Operations along time.
#pragma once

#include "deploy/c/runtime/elementwise.hpp"

namespace snn::embedded {

/// Axonal delays, in steps for each channel.
template <class Steps, class T>
void delay(const Steps* steps, int channels, const Signal<T>& input, const Signal<T>& output) {
  fill(output, [&](int i) { return input[steps[i % channels]][i]; });
}

/// FIR filters, whose taps are [filters, length]. The output has a copy of the input for each.
inline void filter(const float* taps, int length, float bias, const Signal<float>& input,
                   const Signal<float>& output) {
  const Row<float> sums = output.next_cleared();
  for (int first = 0; first < sums.size; first += input.size, taps += length) {
    for (int age = 0; age < length; ++age)
      input[age].each([&](int i, float x) { sums.add(first + i, taps[age] * x); });
  }
  for (int i = 0; bias != 0 && i < sums.size; ++i) sums.add(i, bias);
}

/// One step of the product over time of psn neurons. `input` holds a whole sample of `length`
/// steps, and the weights are [length, length].
inline void mix_time(const float* weights, const float* biases, int length, Index step,
                     const Signal<float>& input, const Signal<float>& output) {
  const Row<float> sums = output.next_cleared();
  for (int t = 0; t < length; ++t) {
    const float weight = weights[step * length + t];
    input[length - 1 - t].each([&](int i, float x) { sums.add(i, weight * x); });
  }
  for (int i = 0; i < sums.size; ++i) sums.add(i, biases[step]);
}

/// Decimation adds up each step of its input, and takes the mean once in `factor` steps.
template <class T>
void add_up(const Signal<T>& input, const Signal<float>& sums) {
  input.each([row = sums[0]](int i, float x) { row.add(i, x); });
}

inline void take_mean(int factor, const Signal<float>& sums, const Signal<float>& output) {
  fill(output, [factor, row = sums[0]](int i) { return row[i] / static_cast<float>(factor); });
  sums[0].clear();
}

}  // namespace snn::embedded
