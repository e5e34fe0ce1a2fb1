// Between spikes and numbers, at any position in a row.
#pragma once

#include <cstdint>

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

using Mask = std::uint64_t;
inline constexpr Index mask_bits = 64;

/// Up to 64 spikes, from any position.
SNN_INLINE Mask mask_of(const Word* words, Index first, Index count) {
  Mask mask = 0;
  for (Index at = first; at < first + count; at = (at | 31) + 1)
    mask |= Mask{words[at >> 5] >> (at & 31)} << (at - first);
  return mask & (~Mask{0} >> (mask_bits - count));
}

/// Which of up to 64 numbers are not 0.
SNN_INLINE Mask mask_of(const float* values, Index first, Index count) {
  Mask mask = 0;
  Index i = 0;
  for (; i + lanes <= count; i += lanes)
    mask |= Mask{Simd::to_bits(Simd::load(values + first + i) != 0)} << i;
  for (; i < count; ++i) mask |= static_cast<Mask>(values[first + i] != 0) << i;
  return mask;
}

/// Some features of a row as numbers. Spikes are written to `room`, which holds `count` rounded up
/// to whole masks.
SNN_INLINE const float* numbers_of(const Tensor& t, Index row, Index first, Index count,
                                   float* room) {
  if (t.type != DType::bits) return t.row<float>(row) + first;
  const Simd::Real gain = Simd::real(t.gain);
  for (Index i = 0; i < count; i += mask_bits) {
    const Mask mask = mask_of(t.row<Word>(row), first + i, min(mask_bits, count - i));
    for (Index k = 0; k < mask_bits; k += lanes)
      Simd::store(room + i + k,
                  Simd::from_bits(static_cast<Word>(mask >> k)) ? gain : Simd::Real{});
  }
  return room;
}

}  // namespace snn::cpu::SNN_ISA
