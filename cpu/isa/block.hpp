// What neuron scans share. A task walks a block of one sample's neurons through time, so that its
// state stays in the first-level cache and every step reads memory in sequence.
#pragma once

#include <cstring>

#include "core/ops/kernels.hpp"
#include "cpu/isa/scratch.hpp"

namespace snn::cpu::SNN_ISA {

/// The neurons in a register of the number type N.
template <class N>
inline constexpr int lanes_of = sizeof(typename N::Real) / sizeof(float);

inline constexpr int max_words = 32;
alignas(64) inline constexpr float no_current[max_words * word_bits]{};
inline constexpr Word no_spikes[max_words]{};

struct Block {
  int sample, first_word, words;

  [[nodiscard]] int first() const { return first_word * word_bits; }
  [[nodiscard]] int vectors(int width) const { return words * (word_bits / width); }
};

/// The registers of a block's neurons, which start from and end in `stored` if that is not null.
template <class N, class State>
class Registers {
 public:
  Registers(void* stored, const Tensor& like, const Block& block)
      : stored_(static_cast<float*>(stored)), like_(like), block_(block) {
    std::memset(states_, 0, block.vectors(lanes_of<N>) * sizeof(State));
    exchange(stored_, [](void* own, const void* far) { std::memcpy(own, far, register_bytes); });
  }

  State& operator[](int vector) { return states_[vector]; }

  /// To where they came from, or elsewhere.
  void save() { save(stored_); }
  void save(float* stored) {
    exchange(stored, [](const void* own, void* far) { std::memcpy(far, own, register_bytes); });
  }

  void prefetch(float* stored) {
    exchange(stored, [](const void* /*own*/, const void* far) { __builtin_prefetch(far); });
  }

 private:
  static constexpr std::size_t register_bytes = sizeof(typename N::Real);

  template <class Move>
  void exchange(float* stored, Move move) {
    if (stored == nullptr) return;
    for (std::size_t at = 0; at < sizeof(State); at += register_bytes) {
      const std::size_t row = at / register_bytes * like_.batch + block_.sample;
      float* far = stored + row * like_.pitch() + block_.first();
      for (int v = 0; v < block_.vectors(lanes_of<N>); ++v, far += lanes_of<N>) {
        move(reinterpret_cast<char*>(states_ + v) + at, far);
      }
    }
  }

  State states_[max_words * word_bits / lanes_of<N>];
  float* stored_;
  Tensor like_;
  Block block_;
};

/// A block's part of step t, or `absent` if the tensor lacks that step.
template <class T>
T* part_of(const Tensor& tensor, const Block& block, int t, T* absent) {
  if (tensor.data == nullptr || t < -tensor.history || t >= tensor.steps) return absent;
  const int first = tensor.type == DType::bits ? block.first_word : block.first();
  return tensor.row<T>(Index{t} * tensor.batch + block.sample) + first;
}

inline constexpr int line_floats = 16;  ///< In a cache line.
inline constexpr int steps_ahead = 3;

/// Steps are far apart in memory, where the processor's own prefetcher does not follow.
template <bool ToWrite = false>
SNN_INLINE void prefetch(const float* here, Index step_floats) {
  const auto address =
      reinterpret_cast<std::uintptr_t>(here) + steps_ahead * step_floats * sizeof(float);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(address), ToWrite ? 1 : 0);
}

/// Fetches a block's part of step t, if the tensor has that step.
SNN_INLINE void prefetch_step(const Tensor& tensor, const Block& block, int t) {
  const auto* part = part_of<float>(tensor, block, t, nullptr);
  if (part == nullptr) return;
  const int count = min(block.words * word_bits, tensor.features - block.first());
  for (int i = 0; i < count; i += line_floats) __builtin_prefetch(part + i);
}

/// A block's part of the gradient of its output at step t. With a fused backward, it is made in
/// `out`.
inline const float* incoming(const Tensor& d_output, const ops::FusedBackward& fused_backward,
                             const Block& block, int features, int t, float* out) {
  if (fused_backward.runs == nullptr || t >= d_output.steps)
    return part_of(d_output, block, t, no_current);
  constexpr Index run = ops::FusedBackward::run;
  const float* pooled = d_output.row<float>(Index{t} * d_output.batch + block.sample);
  const int* targets = fused_backward.runs + block.first() / run;
  const Index runs = min(block.words * word_bits, features - block.first()) / run;
  using Run [[gnu::vector_size(run * sizeof(float)), gnu::aligned(4), gnu::may_alias]] = float;
  const Index step_floats = -Index{d_output.pitch()} * d_output.batch;
  for (Index r = 0; r < runs; ++r) {
    const float* from = targets[r] < 0 ? no_current : pooled + targets[r] * run;
    if (targets[r] >= 0) prefetch(from, step_floats);
    reinterpret_cast<Run*>(out)[r] = *reinterpret_cast<const Run*>(from);
  }
  return out;
}

/// A block's spikes. They wait here until the end: in the tensor, other threads' samples share
/// their cache lines.
class Train {
 public:
  Train(const Tensor& spikes, const Block& block) : spikes_(spikes), block_(block) {
    thread_local Scratch<Word> scratch;
    words_ = scratch.reserve(Index{spikes.steps} * block.words);
  }

  [[nodiscard]] Word* at(int t) const { return words_ + Index{t} * block_.words; }

  /// Those of the step before t, which may be in the tensor's history.
  [[nodiscard]] const Word* before(int t) const {
    return t > 0 ? at(t - 1) : part_of(spikes_, block_, -1, no_spikes);
  }

  /// Writes them, without the padding's, and adds their number to `total` if that is not null.
  // NOLINTNEXTLINE(readability-non-const-parameter): the built-in writes through it.
  void finish(std::uint64_t* total) const {
    const int last = spikes_.features - block_.first() - (block_.words - 1) * word_bits;
    std::uint64_t count = 0;
    for (int t = 0; t < spikes_.steps; ++t) {
      if (last < word_bits) at(t)[block_.words - 1] &= (1U << last) - 1;
      for (int w = 0; w < block_.words; ++w) count += count_bits(at(t)[w]);
      std::memcpy(part_of(spikes_, block_, t, words_), at(t), block_.words * sizeof(Word));
    }
    if (total != nullptr) __atomic_fetch_add(total, count, __ATOMIC_RELAXED);
  }

 private:
  Tensor spikes_;
  Block block_;
  Word* words_;
};

}  // namespace snn::cpu::SNN_ISA
