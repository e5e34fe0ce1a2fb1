// How the neuron scans of the library use threads and the cache.
#pragma once

#include "cpu/isa/block.hpp"
#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

template <class Body>
void for_each_block(const Tensor& t, const Body& body) {
  const int words = min(max_words, ceil_div(t.words(), ceil_div(4, t.batch)));
  const int blocks = ceil_div(t.words(), words);
  parallel_for(Index{blocks} * t.batch, t.rows() * t.pitch(), [&](Index task) {
    const int first = static_cast<int>(task % blocks) * words;
    body(Block{static_cast<int>(task / blocks), first, min(words, t.words() - first)});
  });
}

/// Steps are far apart in memory, where the processor's own prefetcher does not follow.
template <bool ToWrite = false>
SNN_INLINE void prefetch(const float* here, Index step_floats) {
  constexpr Index steps_ahead = 3;
  const auto address =
      reinterpret_cast<std::uintptr_t>(here) + steps_ahead * step_floats * sizeof(float);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), ToWrite ? 1 : 0);
}

}  // namespace snn::cpu::SNN_ISA
