// A batch of neurons in one register, with the members of Scalar (core/number.hpp).
#pragma once

#include <cstdint>
#include <cstring>
#include <numbers>

#include "cpu/isa/isa.hpp"

namespace snn::cpu::SNN_ISA {

#if defined(__AVX512F__)
inline constexpr int lanes = 16;
#elif defined(__AVX2__)
inline constexpr int lanes = 8;
#else
inline constexpr int lanes = 4;
#endif

struct Simd {
  using Real [[gnu::vector_size(lanes * 4)]] = float;
  using Int [[gnu::vector_size(lanes * 4)]] = std::int32_t;
  using Unsigned [[gnu::vector_size(lanes * 4)]] = std::uint32_t;
  using Mask = Int;

  SNN_INLINE static Real real(float x) { return x - Real{}; }
  SNN_INLINE static Int integer(std::int32_t x) { return x - Int{}; }
  SNN_INLINE static Real to_real(Int x) { return __builtin_convertvector(x, Real); }
  SNN_INLINE static Int truncate(Real x) { return __builtin_convertvector(x, Int); }
  SNN_INLINE static Real floor(Real x) {
    const Real toward_zero = abs(x) < 0x1p23F ? to_real(truncate(x)) : x;
    return toward_zero > x ? toward_zero - 1.0F : toward_zero;
  }
  SNN_INLINE static Real reciprocal(Real x) { return 1.0F / x; }
  SNN_INLINE static Real abs(Real x) {
    return __builtin_bit_cast(Real, __builtin_bit_cast(Int, x) & 0x7fffffff);
  }

  /// Rounded twice where the processor has no fused multiply-add.
  SNN_INLINE static Real fma(Real a, Real b, Real c) {
#if defined(__AVX512F__)
    return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
    return _mm256_fmadd_ps(a, b, c);
#else
    return a * b + c;
#endif
  }
  SNN_INLINE static Real fma(float a, Real b, Real c) { return fma(real(a), b, c); }

  SNN_INLINE static Real add_if(Mask mask, Real x, float term) {
    return x + (mask ? real(term) : real(0));
  }

  /// `lowest` also stands for a NaN.
  SNN_INLINE static Real at_least(Real x, float lowest) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return _mm256_max_ps(x, real(lowest));
#else
    return x > lowest ? x : real(lowest);
#endif
  }

  SNN_INLINE static Real exp2(Real x) {
    constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
    const Real bounded = at_least(x, -126.0F);
    const Real shifted = bounded + rounder;
    const Real f = bounded - (shifted - rounder);
    // The Taylor series of 2^f, for f in [-1/2, 1/2], in parts that do not wait for each other.
    const Real square = f * f;
    const Real high = fma(1.5403530e-4F, square, fma(1.3333558e-3F, f, real(9.6181291e-3F)));
    const Real middle = fma(high, square, fma(5.5504109e-2F, f, real(2.4022651e-1F)));
    const Real p = fma(middle, square, fma(std::numbers::ln2_v<float>, f, real(1.0F)));
    return p * __builtin_bit_cast(Real, (__builtin_bit_cast(Unsigned, shifted) + 127U) << 23U);
  }

  SNN_INLINE static Int multiply_add(Int a, Int b, Int c) {
    return __builtin_bit_cast(Int,
                              __builtin_bit_cast(Unsigned, a) * __builtin_bit_cast(Unsigned, b) +
                                  __builtin_bit_cast(Unsigned, c));
  }

  /// x = 4096 high + low, so that neither product leaves 32 bits.
  template <class Keep>
  SNN_INLINE static Int decay(Int x, Keep keep) {
    return (x >> 12) * keep + (((x & 4095) * keep + ((x >> 31) & 4095)) >> 12);
  }

  SNN_INLINE static Real load(const float* from) {
    Real x;
    std::memcpy(&x, from, sizeof(x));
    return x;
  }
  SNN_INLINE static void store(float* to, Real x) { std::memcpy(to, &x, sizeof(x)); }

  /// A store that passes the caches by, and so does not first read its line. `to` must be aligned,
  /// and end_streams() must come before another thread reads it.
  SNN_INLINE static void stream(float* to, Real x) {
#if defined(__AVX512F__)
    _mm512_stream_ps(to, x);
#elif defined(__AVX2__)
    _mm256_stream_ps(to, x);
#else
    store(to, x);
#endif
  }
  SNN_INLINE static void end_streams() {
#ifdef __AVX2__
    _mm_sfence();
#endif
  }

  SNN_INLINE static Word to_bits(Mask mask) {
#if defined(__AVX512F__)
    return _mm512_movepi32_mask(__builtin_bit_cast(__m512i, mask));
#elif defined(__AVX2__)
    return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask));
#elif defined(__x86_64__)
    return _mm_movemask_ps(__builtin_bit_cast(__m128, mask));
#else
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
  }

  SNN_INLINE static Mask from_bits(Word bits) {
    static constexpr std::int32_t powers[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                                256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    Int lane_bits;
    std::memcpy(&lane_bits, powers, sizeof(lane_bits));
    return (integer(static_cast<std::int32_t>(bits)) & lane_bits) == lane_bits;
  }
};

/// Whether a tensor is too large to be still in the cache when it is next read.
inline bool outgrows_cache(const Tensor& t) { return t.bytes() > (std::size_t{24} << 20U); }

/// to[i] += from[i] for i < count.
SNN_INLINE void add(float* to, const float* from, Index count) {
  Index i = 0;
  for (; i + lanes <= count; i += lanes) {
    Simd::store(to + i, Simd::load(to + i) + Simd::load(from + i));
  }
  for (; i < count; ++i) to[i] += from[i];
}

SNN_INLINE void scale(float* values, Index count, float factor) {
  if (factor == 1) return;
  for (Index i = 0; i < count; ++i) values[i] *= factor;
}

}  // namespace snn::cpu::SNN_ISA
