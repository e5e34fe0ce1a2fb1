// The number type that neuron models are templated on. This one is a single neuron, as in a CUDA
// thread; cpu/isa/simd.hpp has a SIMD batch with the same members.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/portable.hpp"

namespace snn {

struct Scalar {
  using Real = float;
  using Int = std::int32_t;
  using Mask = bool;  ///< The result of a comparison; selects with `mask ? a : b`.

  SNN_INLINE static Real real(float x) { return x; }
  SNN_INLINE static Int integer(std::int32_t x) { return x; }
  SNN_INLINE static Real to_real(Int x) { return static_cast<float>(x); }
  SNN_INLINE static Int truncate(Real x) { return static_cast<Int>(x); }
  SNN_INLINE static Real floor(Real x) { return floorf(x); }
  SNN_INLINE static Real abs(Real x) { return fabsf(x); }

  /// 1 / x, to about 1e-7.
  SNN_INLINE static Real reciprocal(Real x) {
#ifdef __CUDA_ARCH__
    float y;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
#else
    return 1 / x;
#endif
  }

  /// a * b + c, rounded once. Neuron kernels are compiled without contraction, so only this fuses.
  SNN_INLINE static Real fma(float a, Real b, Real c) { return fmaf(a, b, c); }

  /// 2^x for x <= 0, to about 1e-7.
  SNN_INLINE static Real exp2(Real x) {
#ifdef __CUDA_ARCH__
    float y;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    return y;
#else
    return exp2f(x);
#endif
  }

  /// a * b + c, wrapping around at 32 bits.
  SNN_INLINE static Int multiply_add(Int a, Int b, Int c) {
    return static_cast<Int>(static_cast<std::uint32_t>(a) * static_cast<std::uint32_t>(b) +
                            static_cast<std::uint32_t>(c));
  }

  /// trunc(x * keep / 4096), toward zero, for keep in [0, 4096]. Exact for every x: with
  /// x = 4096 high + low, neither product leaves 32 bits.
  SNN_INLINE static Int decay(Int x, std::int32_t keep) {
    const Int high = x >> 12;
    const auto bias = static_cast<Int>(static_cast<std::uint32_t>(high) >> 20U);  // 4095 if x < 0
    return high * keep + (((x & 4095) * keep + bias) >> 12);
  }
};

}  // namespace snn
