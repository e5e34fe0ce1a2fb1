// Copies between the device's layouts and arrays that belong to a caller, in any type and order.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/tensor.hpp"
#include "snn/element.hpp"

namespace snn::ops {

/// Up to four axes, whose elements are counted in row-major order.
struct Axes {
  static constexpr int max_axes = 4;

  int count = 0;  ///< Neighbours that can be are merged, so a contiguous array has one.
  unsigned sizes[max_axes]{};
  Index strides[max_axes]{};

  [[nodiscard]] SNN_INLINE Index offset(unsigned i) const {
    Index total = 0;
    for (int k = max_axes - 1; k > 0; --k) {
      if (k >= count) continue;
      total += i % sizes[k] * strides[k];
      i /= sizes[k];
    }
    return total + i * strides[0];
  }
};

/// A caller's array. As a signal it has steps and samples before its `axes`.
struct Strided {
  void* data = nullptr;
  Element element = Element::f32;
  Axes axes{};
  int batch = 0;
  Index step_stride = 0;
  Index sample_stride = 0;

  /// Where a row of a tensor starts here, if the array has that sample.
  [[nodiscard]] SNN_INLINE Index start(const Tensor& like, Index row) const {
    return row / like.batch * step_stride + row % like.batch * sample_stride;
  }

  [[nodiscard]] SNN_INLINE float load(Index i) const {
    switch (element) {
      case Element::f32:
        return as<float>(i);
      case Element::f64:
        return static_cast<float>(as<double>(i));
      case Element::f16:
        return from_half(as<std::uint16_t>(i));
      case Element::bf16:
        return from_bits(std::uint32_t{as<std::uint16_t>(i)} << 16U);
      case Element::i8:
        return as<std::int8_t>(i);
      case Element::i16:
        return as<std::int16_t>(i);
      case Element::i32:
        return static_cast<float>(as<std::int32_t>(i));
      case Element::i64:
        return static_cast<float>(as<std::int64_t>(i));
      default:
        return as<std::uint8_t>(i);
    }
  }

  SNN_INLINE void store(Index i, float value) const { static_cast<float*>(data)[i] = value; }

 private:
  template <class T>
  [[nodiscard]] SNN_INLINE T as(Index i) const {
    return static_cast<const T*>(data)[i];
  }

  SNN_INLINE static float from_bits(std::uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
  }

  SNN_INLINE static float from_half(std::uint32_t half) {
    const std::uint32_t exponent = half >> 10U & 31U;
    const std::uint32_t fraction = half & 1023U;
    const float size =
        exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                      : from_bits((exponent == 31 ? 255 : exponent + 112) << 23U | fraction << 13U);
    return half >> 15U != 0 ? -size : size;
  }
};

/// Fills a tensor from a signal. Samples that the signal lacks are zero; a bit is set unless its
/// number is 0.
struct Import {
  Strided from;
  Shape shape;
  Tensor to;
  Word* graded = nullptr;  ///< Optional: set if a bit stands for a number other than 1.

  [[nodiscard]] SNN_INLINE Index tasks() const { return to.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return to.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const bool present = row % to.batch < from.batch;
    const Index start = from.start(to, row);
    if (to.type != DType::bits) {
      const int pixels = shape.height * shape.width;
      team.each(to.features, [&](int f) {
        const int i = f % shape.channels * pixels + f / shape.channels;
        to.set(row, f, present ? from.load(start + from.axes.offset(i)) : 0);
      });
      return;
    }
    // Spikes are few, so they are read in the caller's order and scattered.
    Word* words = to.row<Word>(row);
    team.each(to.words(), [&](int w) { words[w] = 0; });
    if (!present) return;
    team.sync();
    team.each_in_turn(to.features, [&](int i) {
      const float number = from.load(start + from.axes.offset(i));
      if (number == 0) return;
      if (number != 1 && graded != nullptr) Team::atomic_or(graded, 1);
      const auto f = static_cast<unsigned>(stored_index(shape, i));
      Team::atomic_or(words + f / word_bits, 1U << f % word_bits);
    });
  }
};

/// The reverse, to a signal of f32.
struct Export {
  Tensor from;
  Shape shape;
  Strided to;

  [[nodiscard]] SNN_INLINE Index tasks() const { return from.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return from.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    if (row % from.batch >= to.batch) return;
    const Index start = to.start(from, row);
    team.each(from.features, [&](int i) {
      to.store(start + to.axes.offset(i), from.value(row, stored_index(shape, i)));
    });
  }
};

/// Copies a parameter or its gradient between a caller's array and the flat buffer. The two orders
/// are roughly each other's transposes, so it goes tile by tile.
struct Reorder {
  Strided array;
  /// The caller's element (row, column) is stored at places[row] + places[rows + column]. Null: in
  /// the same place.
  const int* places;
  float* stored;
  int rows;  ///< The first axis. The columns are all the others.
  int columns;
  bool inward;

  static constexpr int side = 32;
  static constexpr int in_flight = 4;  ///< The loads of a member.
  static constexpr int members = side * side / in_flight;

  [[nodiscard]] SNN_INLINE Index tiles() const {
    if (places == nullptr) return ceil_div<Index>(Index{rows} * columns, side * side);
    return Index{ceil_div(rows, +side)} * ceil_div(columns, +side);
  }

  SNN_INLINE void copy(int tile, int member) const {
    Move moves[in_flight];
    float values[in_flight];
    for (int k = 0; k < in_flight; ++k) moves[k] = move(tile, k * members + member);
    for (int k = 0; k < in_flight; ++k) {
      const auto [exists, offset, place] = moves[k];
      values[k] = !exists ? 0 : inward ? array.load(offset) : stored[place];
    }
    for (int k = 0; k < in_flight; ++k) {
      const auto [exists, offset, place] = moves[k];
      if (exists && inward) stored[place] = values[k];
      if (exists && !inward) array.store(offset, values[k]);
    }
  }

  SNN_INLINE void copy_element(int tile, int k) const {
    const auto [exists, offset, place] = move(tile, k);
    if (exists && inward) stored[place] = array.load(offset);
    if (exists && !inward) array.store(offset, stored[place]);
  }

 private:
  struct Move {
    bool exists = false;
    Index offset = 0, place = 0;
  };

  [[nodiscard]] SNN_INLINE Move move(int tile, int k) const {
    const auto of = [&](Index element, Index place) {
      return Move{true, array.axes.offset(static_cast<unsigned>(element)), place};
    };
    if (places == nullptr) {
      const Index element = Index{tile} * side * side + k;
      return element < Index{rows} * columns ? of(element, element) : Move{};
    }
    // Eight neighbours in the team write a whole sector of 32 bytes.
    const int written = k % 8 + k / (8 * side) * 8;
    const int read = k / 8 % side;
    const int across = ceil_div(columns, +side);
    const int row = tile / across * side + (inward ? written : read);
    const int column = tile % across * side + (inward ? read : written);
    if (row >= rows || column >= columns) return {};
    return of(Index{row} * columns + column, Index{places[row]} + places[rows + column]);
  }
};

/// Several in one launch, because a deep network has many small parameters.
struct Reorders {
  static constexpr int max_count = 24;

  Reorder of[max_count]{};
  Index starts[max_count + 1]{};  ///< The first task of each, and the end of the last.
  int count = 0;

  void add(const Reorder& one) {
    of[count] = one;
    starts[count + 1] = starts[count] + one.tiles();
    ++count;
  }

  [[nodiscard]] SNN_INLINE Index tasks() const { return starts[count]; }
  [[nodiscard]] SNN_INLINE static int width() { return Reorder::members; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    int i = 0;
    while (starts[i + 1] <= task) ++i;
    const auto tile = static_cast<int>(task - starts[i]);
#ifdef __CUDA_ARCH__
    team.each(width(), [&](int member) { of[i].copy(tile, member); });
#else  // A CPU overlaps the loads by itself, and takes twice as long if they are batched.
    team.each_in_turn(Reorder::side * Reorder::side, [&](int k) { of[i].copy_element(tile, k); });
#endif
  }
};

static_assert(sizeof(Reorders) < 4000, "the arguments of a CUDA kernel have at most 4 KiB");

}  // namespace snn::ops
