// How the neuron scans of the library use threads and the cache.
#pragma once

#include "cpu/isa/block.hpp"
#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

/// Calls body(block, end) for the same neurons of `group` samples at a time: those from the block's
/// up to `end`.
template <class Body>
void for_each_group(const Tensor& t, int group, const Body& body) {
  const int words = min(max_words, ceil_div(t.words(), ceil_div(4, t.batch)));
  const int blocks = ceil_div(t.words(), words);
  parallel_for(Index{blocks} * ceil_div(t.batch, group), t.rows() * t.pitch(), [&](Index task) {
    const int first = static_cast<int>(task % blocks) * words;
    const int sample = static_cast<int>(task / blocks) * group;
    body(Block{sample, first, min(words, t.words() - first)}, min(sample + group, t.batch));
  });
}

template <class Body>
void for_each_block(const Tensor& t, const Body& body) {
  for_each_group(t, 1, [&](const Block& block, int /*end*/) { body(block); });
}

/// For recurrent layers: each block has all the neurons of its sample.
template <class Body>
void for_each_sample(const Tensor& t, const Body& body) {
  parallel_for(t.batch, t.rows() * t.pitch() * t.words(),
               [&](Index sample) { body(Block{static_cast<int>(sample), 0, t.words()}); });
}

}  // namespace snn::cpu::SNN_ISA
