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

  SNN_INLINE static Real add_if(Mask mask, Real x, float term) {
#ifdef __CUDA_ARCH__  // The compiler would add and then select.
    asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p add.rn.ftz.f32 %0, %0, %2; }"
        : "+f"(x)
        : "r"(static_cast<unsigned>(mask)), "f"(term));
    return x;
#else
    return mask ? x + term : x;
#endif
  }

  /// 1 if x >= level, or else 0, for a level from 1e-9 to 1e18. On a GPU it is one saturating
  /// multiply-add, which is ready sooner than the result of a comparison.
  SNN_INLINE static Real one_if_at_least(Real x, float level) {
#ifdef __CUDA_ARCH__
    constexpr float steep = 0x1p60F;
    float y;
    asm("fma.rn.ftz.sat.f32 %0, %1, %2, %3;"
        : "=f"(y)
        : "f"(x), "f"(steep), "f"(-steep * __int_as_float(__float_as_int(level) - 1)));
    return y;
#else
    return x >= level ? 1 : 0;
#endif
  }

  /// 2^x for x <= 127, to about 1e-7.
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

  /// plus + trunc(x * keep / 4096), toward zero, for keep in [0, 4096]. Exact for every x: it is
  /// the high word of x * keep * 2^20, which a low word of ones rounds up for a negative x.
  SNN_INLINE static Int decay(Int x, std::int32_t keep, Int plus = 0) {
    // From 2048 on, the factor wraps around to (keep - 4096) * 2^20, and x itself makes up for
    // that.
    const auto factor = static_cast<Int>(static_cast<std::uint32_t>(keep) << 20U);
    const Int whole = multiply_add(x, (keep + 2048) >> 12, plus);
#ifdef __CUDA_ARCH__  // In this form alone, the compiler makes one instruction of it.
    Int high;
    asm("{ .reg .b32 low; mad.lo.cc.s32 low, %1, %2, %3; madc.hi.s32 %0, %1, %2, %4; }"
        : "=r"(high)
        : "r"(x), "r"(factor), "r"(x >> 31), "r"(whole));
    return high;
#else
    const auto product = std::int64_t{x} * factor + static_cast<std::uint32_t>(x >> 31);
    return multiply_add(1, whole, static_cast<Int>(product >> 32));
#endif
  }
};

}  // namespace snn
