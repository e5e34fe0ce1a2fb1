// Signals in static memory, one step at a time. Features are in row, column, channel order.
//
// The files of this folder run on the device. They are C++17, and use neither the heap, exceptions
// nor the C++ library.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/portable.hpp"

namespace snn::embedded {

static_assert(sizeof(int) >= 4, "This code needs a processor of 32 bits or more.");

using Bits = std::uint32_t;  ///< 32 spikes.

/// One step of a signal of numbers.
template <class T>
struct Row {
  static constexpr bool binary = false;
  static constexpr int length(int features) { return features; }

  T* data;
  int size;

  float operator[](int i) const { return data[i]; }
  void set(int i, float x) const { data[i] = x; }
  void add(int i, float x) const { data[i] += x; }
  void clear() const { std::memset(data, 0, sizeof(T) * size); }

  /// Calls visit(feature, value) for each value that is not 0, in order.
  template <class Visit>
  void each(const Visit& visit) const {
    for (int i = 0; i < size; ++i) {
      if (data[i] != 0) visit(i, data[i]);
    }
  }
};

/// The same for spikes. Any number but 0 sets a bit.
template <>
struct Row<Bits> {
  static constexpr bool binary = true;
  static constexpr int length(int features) { return ceil_div(features, 32); }

  Bits* data;
  int size;

  float operator[](int i) const { return (data[i >> 5] >> (i & 31) & 1U) != 0 ? 1.0F : 0.0F; }
  void set(int i, float x) const {
    const Bits bit = Bits{1} << (i & 31);
    data[i >> 5] = x != 0 ? data[i >> 5] | bit : data[i >> 5] & ~bit;
  }
  void add(int i, float x) const {
    if (x != 0) set(i, x);
  }
  void clear() const { std::memset(data, 0, sizeof(Bits) * length(size)); }

  template <class Visit>
  void each(const Visit& visit) const {
    for (int w = 0; w < length(size); ++w) {
      for (Bits left = data[w]; left != 0; left &= left - 1)
        visit(32 * w + __builtin_ctz(left), 1.0F);
    }
  }
};

/// The last `depth` steps of a signal, as a ring.
template <class T>
struct Signal {
  static constexpr bool binary = Row<T>::binary;

  T* data;
  int size;
  int depth = 1;
  int* newest = nullptr;  ///< Its place in the ring; null if the depth is 1.
  int lag = 0;

  /// The row of `age` steps ago.
  Row<T> operator[](int age) const {
    const int place = newest != nullptr ? *newest + lag + age : 0;
    return {data + (place < depth ? place : place - depth) * Row<T>::length(size), size};
  }
  /// A view that trails it by some steps.
  [[nodiscard]] Signal late(int steps) const { return {data, size, depth, newest, lag + steps}; }
  /// Starts a step. The row still holds old values.
  [[nodiscard]] Row<T> next() const {
    if (newest != nullptr) *newest = (*newest > 0 ? *newest : depth) - 1;
    return (*this)[0];
  }
  /// Starts a step of zeros.
  [[nodiscard]] Row<T> next_cleared() const {
    const Row<T> row = next();
    row.clear();
    return row;
  }

  /// Row::each() of the present step.
  template <class Visit>
  void each(const Visit& visit) const {
    (*this)[0].each(visit);
  }
};

/// Where the neuron that users count as `index` (channel, row, column order) is in a row.
struct Layout {
  int channels;
  int pixels;

  [[nodiscard]] int stored(int index) const { return index % pixels * channels + index / pixels; }
};

/// When a part of the network runs.
///
/// A part with the time factor f runs at every f-th step, and once more at the end of an input that
/// has left some steps over. Neurons of the model psn need a whole sample, so they and all behind
/// them are a later stage, which goes through the steps again once the sample is complete.
struct Clock {
  int stage;
  Index steps;  ///< Of the input, with the present one.
  bool ending;

  [[nodiscard]] bool due(int own_stage, int factor) const {
    return stage == own_stage && (steps % factor != 0) == ending;
  }
  /// The present step of a part, from 0.
  [[nodiscard]] Index step(int factor) const { return (steps - 1) / factor; }
  /// The age of that step in a signal of an earlier stage, which has `length` steps.
  [[nodiscard]] int age(int factor, int length) const {
    return length - 1 - static_cast<int>(step(factor));
  }
};

}  // namespace snn::embedded
