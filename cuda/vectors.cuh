// Device helpers: eight numbers at a time, bits across a warp, and division by a constant.
#pragma once

#include <cstdint>

#include "core/tensor.hpp"

namespace snn::cuda {

inline constexpr unsigned all_lanes = 0xffffffffU;

/// The warp's number in its block. The compiler then knows that all lanes agree on it, and keeps
/// what follows from it out of their registers. The whole warp must call it.
[[nodiscard]] __device__ __forceinline__ int uniform_warp() {
  return __shfl_sync(all_lanes, static_cast<int>(threadIdx.x / 32), 0);
}

struct Eight {
  float v[8];

  __device__ __forceinline__ void operator+=(const Eight& other) {
#pragma unroll
    for (int i = 0; i < 8; ++i) v[i] += other.v[i];
  }
  [[nodiscard]] __device__ __forceinline__ Eight operator*(float factor) const {
    Eight result;
#pragma unroll
    for (int i = 0; i < 8; ++i) result.v[i] = v[i] * factor;
    return result;
  }
};

/// Eight numbers as they lie in memory. Loading is apart from unpacking so that many loads can be
/// in flight.
template <DType Type>
struct Packed;

template <>
struct Packed<DType::f32> {
  using Element = float;
  float4 low, high;

  [[nodiscard]] __device__ __forceinline__ Eight unpack() const {
    return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
  }
  __device__ __forceinline__ static Packed pack(const Eight& x) {
    return {{x.v[0], x.v[1], x.v[2], x.v[3]}, {x.v[4], x.v[5], x.v[6], x.v[7]}};
  }
};

__device__ __forceinline__ uint4 pack_halves(DType type, const Eight& x) {
  return {pack_pair(type, x.v[0], x.v[1]), pack_pair(type, x.v[2], x.v[3]),
          pack_pair(type, x.v[4], x.v[5]), pack_pair(type, x.v[6], x.v[7])};
}

template <>
struct Packed<DType::bf16> {
  using Element = std::uint16_t;
  uint4 pairs;

  [[nodiscard]] __device__ __forceinline__ Eight unpack() const {
    const auto low = [](unsigned pair) { return __uint_as_float(pair << 16U); };
    const auto high = [](unsigned pair) { return __uint_as_float(pair & 0xffff0000U); };
    return {{low(pairs.x), high(pairs.x), low(pairs.y), high(pairs.y), low(pairs.z), high(pairs.z),
             low(pairs.w), high(pairs.w)}};
  }
  __device__ __forceinline__ static Packed pack(const Eight& x) {
    return {pack_halves(DType::bf16, x)};
  }
};

/// Elements [i, i + count) of an array, then zeros. One instruction if `whole`, which promises
/// that there are eight and that they are aligned.
template <DType Type>
__device__ __forceinline__ Packed<Type> load_eight(const void* data, Index i, int count,
                                                   bool whole) {
  const auto* first = static_cast<const typename Packed<Type>::Element*>(data) + i;
  if (whole) return *reinterpret_cast<const Packed<Type>*>(first);
  Eight x;
#pragma unroll
  for (int k = 0; k < 8; ++k) x.v[k] = k < count ? load_real(first, Type, k) : 0.0F;
  return Packed<Type>::pack(x);
}

__device__ __forceinline__ void store_eight(void* data, DType type, Index i, int count, bool whole,
                                            const Eight& x) {
  if (!whole) {
#pragma unroll
    for (int k = 0; k < 8; ++k) {
      if (k < count) store_real(data, type, i + k, x.v[k]);
    }
  } else if (type == DType::f32) {
    *reinterpret_cast<Packed<DType::f32>*>(static_cast<float*>(data) + i) =
        Packed<DType::f32>::pack(x);
  } else {
    *reinterpret_cast<uint4*>(static_cast<std::uint16_t*>(data) + i) = pack_halves(type, x);
  }
}

/// Elements i and i + 1 of a row of a matrix, as far as it reaches. The index is even.
__device__ __forceinline__ void store_two(float* row, int i, int length, float2 x) {
  if (length % 2 == 0 && i < length) *reinterpret_cast<float2*>(row + i) = x;
  if (length % 2 != 0 && i < length) row[i] = x.x;
  if (length % 2 != 0 && i + 1 < length) row[i + 1] = x.y;
}

/// The address a * b bytes on in global memory. Left to itself, the compiler takes up to three
/// instructions in place of one.
template <class T>
__device__ __forceinline__ T* bytes_on(T* first, unsigned a, unsigned b) {
  T* result;
  asm("{ .reg .u32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.u32 low, %1, %2, low; "
      "madc.hi.u32 high, %1, %2, high; mov.b64 %0, {low, high}; }"
      : "=l"(result)
      : "r"(a), "r"(b), "l"(first));
  __builtin_assume(__isGlobal(result));
  return result;
}

/// first + stride * count, for a count that the compiler knows.
template <class T>
__device__ __forceinline__ T* strided(T* first, unsigned stride, unsigned count) {
  return count == 0 ? first : bytes_on(first, stride, count * static_cast<unsigned>(sizeof(T)));
}

/// Stores to global memory, for a reader that comes too late to find it in the cache. The compiler
/// would move the making of the value into a branch.
__device__ __forceinline__ void stream_if(bool wanted, void* to, unsigned value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p st.global.cs.u32 [%0], %1; }" ::"l"(to),
               "r"(value), "r"(static_cast<unsigned>(wanted)));
}

/// Stores to global memory without a branch.
__device__ __forceinline__ void store_if(bool wanted, void* to, uint2 value) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.v2.u32 [%0], {%1, %2}; }" ::"l"(to),
      "r"(value.x), "r"(value.y), "r"(static_cast<unsigned>(wanted)));
}

/// Starts to bring a line of memory into the second-level cache.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Starts to copy 4 or 16 bytes to shared memory, or to write zeros there. `from` is then
/// not read, and may be any address.
template <class T>
__device__ __forceinline__ void copy_or_clear(T* to, const T* from, bool copies) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
  const unsigned bytes = copies ? sizeof(T) : 0;
  if constexpr (sizeof(T) == 16) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from),
                 "r"(bytes)
                 : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(address), "l"(from),
                 "r"(bytes)
                 : "memory");
  }
#else
  *to = copies ? *from : T{};
#endif
}

__device__ __forceinline__ Word rotate_left(Word x, unsigned bits) {
  return __funnelshift_l(x, x, bits);
}

/// Bits `bit` and `bit + 16` as two bf16, 0 or 1.
__device__ __forceinline__ unsigned pair_of_ones(Word halves, unsigned bit) {
  return bit < 8 ? (halves & 0x10001U << bit) * (0x3f80U >> bit)
                 : (halves >> bit & 0x10001U) * 0x3f80U;
}

/// Eight bits as eight bf16, 0 or 1.
__device__ __forceinline__ uint4 spread_spikes(unsigned byte) {
  // Bits 0, 2, 4, 6 stay and bits 1, 3, 5, 7 move to 16, 18, 20, 22; 0x3f80 is 1.
  const unsigned spread = byte * 0x8001U;
  const auto pair = [&](unsigned k) { return (spread & (0x10001U << k)) * (0x3f80U >> k); };
  return {pair(0), pair(2), pair(4), pair(6)};
}

/// The bits of the mask from `ones`, and the rest from `zeros`. The compiler would take three
/// instructions.
__device__ __forceinline__ Word select_bits(Word mask, Word ones, Word zeros) {
  asm("lop3.b32 %0, %0, %1, %2, 0xe4;" : "+r"(ones) : "r"(zeros), "r"(mask));
  return ones;
}

/// A step of a transposition. Of two lanes that are `distance` apart, the lower gives the upper
/// half of each 2 * Half bits, and gets the other's lower half for it.
template <unsigned Half>
__device__ __forceinline__ Word swap_bits(Word own, unsigned distance = Half) {
  const Word other = __shfl_xor_sync(all_lanes, own, distance);
  const bool upper = (threadIdx.x & distance) != 0;
  if (Half == 16) return __byte_perm(own, other, upper ? 0x3276 : 0x5410);
  if (Half == 8) return __byte_perm(own, other, upper ? 0x3715 : 0x6240);
  constexpr Word lower_halves = ~0U / ((1U << Half) + 1);
  return select_bits(upper ? ~lower_halves : lower_halves, own,
                     rotate_left(other, upper ? 32 - Half : Half));
}

/// Transposes the 32 x 32 matrix of bits that has a row in each lane.
__device__ __forceinline__ Word transpose_bits(Word row) {
  return swap_bits<1>(swap_bits<2>(swap_bits<4>(swap_bits<8>(swap_bits<16>(row)))));
}

/// Divides numbers in [0, 2^31) by multiplying (Granlund and Montgomery, 1994).
class Divisor {
 public:
  explicit Divisor(int value) : value_(value) {
    while ((Index{1} << shift_) < value) ++shift_;
    magic_ = static_cast<unsigned>((((std::uint64_t{1} << shift_) - value) << 32U) / value + 1);
  }

  [[nodiscard]] __device__ __forceinline__ int quotient(int n) const {
    return static_cast<int>((__umulhi(n, magic_) + n) >> shift_);
  }
  /// {quotient, remainder}
  [[nodiscard]] __device__ __forceinline__ int2 split(int n) const {
    const int q = quotient(n);
    return {q, n - q * value_};
  }

 private:
  int value_;
  unsigned shift_ = 0;
  unsigned magic_ = 0;
};

}  // namespace snn::cuda
