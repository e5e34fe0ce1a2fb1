// For code that is compiled for the CPU, in every instruction set, and for CUDA.
#pragma once

#include <cstdint>

// Always inlined: the linker must never pick an AVX copy of a function for a machine without AVX.
#ifdef __CUDACC__
#define SNN_INLINE __host__ __device__ __forceinline__
#else
#define SNN_INLINE [[gnu::always_inline]] inline
#endif

namespace snn {

using Index = std::int64_t;

template <class T>
SNN_INLINE constexpr T min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
SNN_INLINE constexpr T max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
SNN_INLINE constexpr T clamped(T x, T lowest, T highest) {
  return min(max(x, lowest), highest);
}

SNN_INLINE int count_bits(std::uint32_t x) {
#ifdef __CUDA_ARCH__
  return __popc(x);
#else
  return __builtin_popcount(x);
#endif
}

template <class T>
SNN_INLINE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace snn
