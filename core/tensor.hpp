// A view of a signal on a device: [time, batch, features], features in row, column, channel order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/portable.hpp"
#include "snn/shape.hpp"

namespace snn {

/// The 16-bit types exist on the GPU only.
enum class DType : std::uint8_t { bits, f32, bf16, f16, i16 };

using Word = std::uint32_t;  ///< 32 spikes; feature i is bit i % 32 of word i / 32.
inline constexpr int word_bits = 32;

SNN_INLINE constexpr int bits_of(DType type) {
  if (type == DType::bits) return 1;
  return type == DType::f32 ? 32 : 16;
}

/// Element `i` of an array of numbers.
SNN_INLINE float load_real(const void* data, [[maybe_unused]] DType type, Index i) {
#ifdef __CUDA_ARCH__
  if (type != DType::f32) {
    const std::uint16_t raw = static_cast<const std::uint16_t*>(data)[i];
    if (type == DType::bf16) return __uint_as_float(static_cast<unsigned>(raw) << 16U);
    if (type == DType::i16) return static_cast<std::int16_t>(raw);
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(raw));
    return value;
  }
#endif
  return static_cast<const float*>(data)[i];
}

#ifdef __CUDACC__
/// Two numbers in a 16-bit type, `low` first. i16 truncates, as Loihi's neuron would.
__device__ __forceinline__ unsigned pack_pair(DType type, float low, float high) {
  unsigned pair = 0;
#if __CUDA_ARCH__ >= 800
  if (type == DType::bf16) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else if (type == DType::f16) {
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    pair = __byte_perm(static_cast<int>(low), static_cast<int>(high), 0x5410);
  }
#endif
  return pair;
}
#endif

SNN_INLINE void store_real(void* data, [[maybe_unused]] DType type, Index i, float value) {
#ifdef __CUDA_ARCH__
  if (type != DType::f32) {
    static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(pack_pair(type, value, 0));
    return;
  }
#endif
  static_cast<float*>(data)[i] = value;
}

/// Row t * batch + b holds step t of sample b. Rows are padded to whole words of features: the
/// padding is zero for bits and undefined for numbers.
struct Tensor {
  void* data = nullptr;  ///< Row 0; null for an optional tensor that is absent.
  DType type = DType::f32;
  int steps = 0;
  int batch = 0;
  int features = 0;
  int history = 0;  ///< Steps stored before step 0. Anything earlier counts as zero.
  float gain = 1;   ///< The value of a set bit.

  [[nodiscard]] SNN_INLINE int words() const { return ceil_div(features, word_bits); }
  [[nodiscard]] SNN_INLINE int pitch() const { return words() * word_bits; }
  [[nodiscard]] SNN_INLINE Index rows() const { return Index{steps} * batch; }
  [[nodiscard]] SNN_INLINE Index row_bytes() const { return Index{words()} * 4 * bits_of(type); }

  [[nodiscard]] SNN_INLINE std::size_t bytes() const { return rows() * row_bytes(); }

  template <class T>
  [[nodiscard]] SNN_INLINE T* row(Index r) const {
    return reinterpret_cast<T*>(static_cast<char*>(data) + r * row_bytes());
  }

  /// The view of `count` steps from `first`, which may lie in the history.
  [[nodiscard]] SNN_INLINE Tensor window(int first, int count) const {
    void* start = data != nullptr ? row<void>(Index{first} * batch) : nullptr;
    return {start, type, count, batch, features, history + first, gain};
  }

  [[nodiscard]] SNN_INLINE bool bit(Index r, int feature) const {
    return ((row<Word>(r)[feature >> 5] >> (feature & 31)) & 1U) != 0;
  }
  [[nodiscard]] SNN_INLINE float real(Index r, int feature) const {
    return load_real(row<void>(r), type, feature);
  }
  /// What a product must be multiplied by if it counts a set bit as 1.
  [[nodiscard]] SNN_INLINE float scale() const { return type == DType::bits ? gain : 1; }
  /// For bits or numbers.
  [[nodiscard]] SNN_INLINE float value(Index r, int feature) const {
    if (type == DType::bits) return bit(r, feature) ? gain : 0.0F;
    return real(r, feature);
  }
  SNN_INLINE void set(Index r, int feature, float x) const {
    store_real(row<void>(r), type, feature, x);
  }
};

/// Writes value(f) to each feature of a row, as a team (core/ops.hpp). A bit is set unless it is 0.
template <class Team, class Value>
SNN_INLINE void fill_row(Team& team, const Tensor& t, Index row, const Value& value) {
  if (t.type != DType::bits) {
    team.each(t.features, [&](int f) { t.set(row, f, value(f)); });
    return;
  }
  team.each(t.words(), [&](int w) {
    Word word = 0;
    for (int k = 0; k < min(word_bits, t.features - w * word_bits); ++k) {
      word |= static_cast<Word>(value(w * word_bits + k) != 0) << k;
    }
    t.row<Word>(row)[w] = word;
  });
}

/// Where the neuron that users count as `index` (channel, row, column order) is in a row.
SNN_INLINE int stored_index(const Shape& shape, int index) {
  const int pixels = shape.height * shape.width;
  return index % pixels * shape.channels + index / pixels;
}

}  // namespace snn
