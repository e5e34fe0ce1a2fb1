// Products with weights. Only the inputs that are not 0 cost any work.
//
// Weights are a matrix with a row for each tap and input channel, and a column for each output
// channel of that input's group. They are floats, or bytes that count in multiples of a step.
#pragma once

#include <cmath>

#include "deploy/c/runtime/windows.hpp"

namespace snn::embedded {

/// Some channels of one pixel and one group, which are not 0.
struct Active {
  static constexpr int capacity = 32;

  int count;
  int channels[capacity];
  float values[capacity];
};

template <class Weight>
struct DenseWeights {
  const Weight* values;
  int columns;
  float step;

  /// Adds the rows `first_row` + channel to the sums.
  template <bool Binary>
  void add(const Active& active, int first_row, float* sums) const {
    const Weight* rows = values + first_row * columns;
    int n = 0;
    for (; n + 8 <= columns; n += 8) add_columns<Binary, 8>(active, rows + n, sums + n);
    for (; n < columns; ++n) add_columns<Binary, 1>(active, rows + n, sums + n);
  }

  /// The sums of a few columns stay in registers. Spikes on bytes need only integer additions.
  template <bool Binary, int Width>
  void add_columns(const Active& active, const Weight* rows, float* sums) const {
    if constexpr (Binary && sizeof(Weight) == 1) {
      int totals[Width]{};
      each_weight<Width>(active, rows, [&](int k, float /*x*/, Weight w) { totals[k] += w; });
      each_column<Width>([&](int k) { sums[k] += static_cast<float>(totals[k]); });
    } else {
      float totals[Width];
      each_column<Width>([&](int k) { totals[k] = sums[k]; });
      each_weight<Width>(active, rows, [&](int k, float x, float w) {
        totals[k] = Binary ? totals[k] + w : fmaf(x, w, totals[k]);
      });
      each_column<Width>([&](int k) { sums[k] = totals[k]; });
    }
  }

  template <int Width, class Visit>
  SNN_INLINE static void each_column(const Visit& visit) {
#pragma GCC unroll 8
    for (int k = 0; k < Width; ++k) visit(k);
  }

  template <int Width, class Visit>
  SNN_INLINE void each_weight(const Active& active, const Weight* rows, const Visit& visit) const {
    for (int i = 0; i < active.count; ++i) {
      const Weight* row = rows + active.channels[i] * columns;
      each_column<Width>([&](int k) { visit(k, active.values[i], row[k]); });
    }
  }
};

/// Only the weights that are not 0, as compressed sparse rows.
template <class Weight, class Column, class Start>
struct SparseWeights {
  const Weight* values;
  const Column* places;  ///< The column of each value.
  const Start* starts;   ///< Of each row among the values, and then their end.
  int columns;
  float step;

  template <bool Binary>
  void add(const Active& active, int first_row, float* sums) const {
    for (int i = 0; i < active.count; ++i) {
      const Start* row = starts + first_row + active.channels[i];
      const float x = active.values[i];
      for (unsigned k = row[0], end = row[1]; k < end; ++k) {
        const auto w = static_cast<float>(values[k]);
        const auto n = static_cast<int>(places[k]);
        sums[n] = Binary ? sums[n] + w : fmaf(x, w, sums[n]);
      }
    }
  }
};

/// For synaptic delays: a signal's last `taps` steps side by side, `pitch` features apart.
template <class T>
struct Unfolded {
  static constexpr bool binary = Row<T>::binary;

  Signal<T> signal;
  int taps;
  int pitch;

  template <class Visit>
  void each(const Visit& visit) const {
    for (int age = 0; age < taps; ++age)
      signal[age].each([&](int feature, float x) { visit(age * pitch + feature, x); });
  }
};

template <class T>
Unfolded<T> unfolded(const Signal<T>& signal, int taps, int pitch) {
  return {signal, taps, pitch};
}

/// A dense layer or a convolution. `input` is a Signal or is Unfolded.
template <class Weights, class Input>
void product(const ConvDescriptor& window, const Weights& weights, const Input& input,
             const Signal<float>& output) {
  const Row<float> sums = output.next_cleared();
  const int group_inputs = window.in_channels / window.groups;
  Active active;
  active.count = 0;
  int pixel = 0;
  int group = 0;
  int group_end = 0;  // The first feature after that group of that pixel.
  const auto add_active = [&] {
    if (active.count == 0) return;
    each_target(window, pixel, [&](int tap, int target) {
      weights.template add<Input::binary>(
          active, tap * window.in_channels,
          sums.data + target * window.out_channels + group * weights.columns);
    });
    active.count = 0;
  };
  input.each([&](int feature, float x) {
    if (feature >= group_end || active.count == Active::capacity) {
      add_active();
      pixel = feature / window.in_channels;
      group = feature % window.in_channels / group_inputs;
      group_end = pixel * window.in_channels + (group + 1) * group_inputs;
    }
    active.channels[active.count] = feature - pixel * window.in_channels;
    active.values[active.count++] = x;
  });
  add_active();
  multiply(sums, weights.step);
}

}  // namespace snn::embedded
