// How neuron scans move data. A warp has the 32 neurons of one word of one sample, a
// neuron in each lane. It goes through time in tiles of 32 steps, which travel between device and
// shared memory 16 bytes at a time, later tiles while this one is computed.
#pragma once

#include <cuda_pipeline.h>

#include <cstring>

#include "cuda/vectors.cuh"

namespace snn::cuda {

inline constexpr int tile_steps = 32;

__device__ __forceinline__ int lane() { return static_cast<int>(threadIdx.x % 32); }

/// Starts a copy to shared memory, or else writes zeros. A warp reads only 64 bytes of a row, which
/// is too little for the memory to be efficient, so the cache is told to fetch those of the next
/// warps along with them.
__device__ __forceinline__ void copy_with_neighbours(uint4* to, const uint4* from, bool copies) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "{ .reg .pred skips; setp.eq.u32 skips, %2, 0; "
      "cp.async.cg.shared.global.L2::256B [%0], [%1], 16, skips; }" ::"r"(
          static_cast<unsigned>(__cvta_generic_to_shared(to))),
      "l"(from), "r"(static_cast<unsigned>(copies))
      : "memory");
#else
  *to = copies ? *from : uint4{};
#endif
}

/// Which 32 neurons a warp has.
struct Column {
  int sample, word;

  __device__ Column(int of_sample, int of_word) : sample(of_sample), word(of_word) {}
  __device__ explicit Column(const Tensor& t)
      : sample(static_cast<int>(blockIdx.x) / t.words()),
        word(static_cast<int>(blockIdx.x) % t.words()) {}

  [[nodiscard]] __device__ int neuron() const { return word * word_bits + lane(); }
  [[nodiscard]] __device__ Index row(const Tensor& t, int step) const {
    return Index{step} * t.batch + sample;
  }
};

/// One neuron, wherever its thread is.
struct Site {
  int sample, index;

  [[nodiscard]] __device__ int neuron() const { return index; }
};

template <DType Type>
struct Tile {
  static constexpr int pieces = bits_of(Type) / 4;  // Of 16 bytes, in one step.
  uint4 data[tile_steps * pieces];

  /// The piece of each row of a tensor that this lane moves.
  __device__ static int piece_of(int word) { return word * pieces + lane() % pieces; }

  [[nodiscard]] __device__ float get(int step) const {
    return load_real(data, Type, step * word_bits + lane());
  }
  /// Truncated toward zero.
  [[nodiscard]] __device__ int whole(int step) const {
    if (Type != DType::i16) return static_cast<int>(get(step));
    return reinterpret_cast<const std::int16_t*>(data)[step * word_bits + lane()];
  }
  __device__ void set(int step, float x) { store_real(data, Type, step * word_bits + lane(), x); }

  __device__ void clear() {
#pragma unroll
    for (int k = 0; k < pieces; ++k) data[k * 32 + lane()] = {};
  }

  /// Calls move(own piece, the tensor's piece, whether the tensor has it) for this lane's share.
  template <class Move>
  __device__ void for_each_piece(const Tensor& t, const Column& column, int piece, int first,
                                 Move move) {
    constexpr int steps_at_once = 32 / pieces;
    const int step = first + lane() / pieces;
    const int row_pieces = t.words() * pieces;
    const int step_pieces = row_pieces * t.batch;
    uint4* far = static_cast<uint4*>(t.data) + (column.sample * row_pieces + piece) +
                 Index{step} * step_pieces;
    const unsigned stored = piece >= 0 ? t.history + t.steps : 0;
#pragma unroll
    for (int k = 0; k < pieces; ++k) {
      const auto place = static_cast<unsigned>(t.history + step + k * steps_at_once);
      move(data + k * 32 + lane(), strided(far, step_pieces, k * steps_at_once), place < stored);
    }
  }

  /// Starts to copy the steps from `first` on. What the tensor lacks is zero.
  __device__ void fetch(const Tensor& t, const Column& column, int piece, int first) {
    for_each_piece(t, column, piece, first, [](uint4* own, const uint4* far, bool stored) {
      copy_with_neighbours(own, far, stored);
    });
  }

  __device__ void flush(const Tensor& t, const Column& column, int first) {
    for_each_piece(t, column, piece_of(column.word), first,
                   [](const uint4* own, uint4* far, bool stored) {
                     if (stored) *far = *own;
                   });
  }
};

/// The 32-bit members of a neuron's state or adjoint. An empty one has none.
template <class State>
inline constexpr int words_in = sizeof(State) / sizeof(Word);

/// A neuron's registers in memory, as [word, batch, pitch]. Without memory they are zero.
template <class State>
class StoredState {
 public:
  template <class Place>
  __device__ StoredState(void* memory, const Tensor& like, const Place& column)
      : memory_(static_cast<Word*>(memory)),
        first_(Index{column.sample} * like.pitch() + column.neuron()),
        stride_(Index{like.batch} * like.pitch()) {}

  [[nodiscard]] __device__ State load() const {
    Word words[count]{};
    for (int k = 0; k < count && memory_ != nullptr; ++k) words[k] = memory_[first_ + k * stride_];
    State state;
    memcpy(&state, words, sizeof(state));
    return state;
  }

  __device__ void save(const State& state) const {
    Word words[count];
    memcpy(words, &state, sizeof(state));
    for (int k = 0; k < count && memory_ != nullptr; ++k) memory_[first_ + k * stride_] = words[k];
  }

  /// Moves on to the state that is stored after this one.
  __device__ void advance() { first_ += count * stride_; }

 private:
  static constexpr int count = words_in<State>;
  Word* memory_;
  Index first_, stride_;
};

}  // namespace snn::cuda
