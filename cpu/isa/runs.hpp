// Neighbouring channels held in registers, for any number of channels.
#pragma once

#include <cstring>
#include <type_traits>

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

using Four [[gnu::vector_size(16)]] = float;

template <class T, int Count>
struct Run {
  static constexpr Index each = sizeof(T) / 4;  // Floats in a part.
  static constexpr Index width = Count * each;
  T parts[Count];

  SNN_INLINE Run operator+(Run other) const {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) other.parts[i] = parts[i] + other.parts[i];
    return other;
  }

  SNN_INLINE Run operator-(Run other) const {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) other.parts[i] = parts[i] - other.parts[i];
    return other;
  }

  SNN_INLINE Run operator/(float divisor) const {
    Run result;
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) result.parts[i] = parts[i] / divisor;
    return result;
  }

  SNN_INLINE void add(const float* from) {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) parts[i] += load(from + i * each);
  }

  SNN_INLINE void add_scaled(float factor, const Run& other) {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) parts[i] = fma(factor, other.parts[i], parts[i]);
  }

  SNN_INLINE void add_to(float* to) const {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) {
      const T sum = load(to + i * each) + parts[i];
      std::memcpy(to + i * each, &sum, sizeof(T));
    }
  }

  SNN_INLINE void store(float* to) const {
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) {
      const T part = parts[i];
      std::memcpy(to + i * each, &part, sizeof(T));
    }
  }

  SNN_INLINE static Run at(const float* from) {
    Run run;
#pragma GCC unroll 16
    for (int i = 0; i < Count; ++i) run.parts[i] = load(from + i * each);
    return run;
  }

 private:
  /// Simd::fma() for parts of any width, so that all channels round as they do on a GPU.
  SNN_INLINE static T fma(float a, T b, T c) {
    if constexpr (each == lanes) {
      return Simd::fma(a, b, c);
#ifdef __AVX2__
    } else if constexpr (each == 4) {
      return _mm_fmadd_ps(_mm_set1_ps(a), b, c);
    } else {
      return __builtin_fmaf(a, b, c);
#else
    } else {
      return a * b + c;
#endif
    }
  }

  SNN_INLINE static T load(const float* from) {
    T x;
    std::memcpy(&x, from, sizeof(T));
    return x;
  }
};

/// Covers the channels from `first` on with calls of body(first channel, a Run of zeros), in runs
/// of up to Vectors registers.
template <int Vectors, class T = Simd::Real, class Body>
SNN_INLINE void for_each_run(Index channels, const Body& body, Index first = 0) {
  using Own = Run<T, Vectors>;
  for (; first + Own::width <= channels; first += Own::width) body(first, Own{});
  if (first == channels) return;
  if constexpr (Vectors > 1) {
    for_each_run<Vectors / 2, T>(channels, body, first);
  } else if constexpr (Own::each > 1) {
    for_each_run<1, std::conditional_t<(Own::each > 4), Four, float>>(channels, body, first);
  }
}

}  // namespace snn::cpu::SNN_ISA
