#pragma once

#include "cuda/scan_tile.cuh"

namespace snn::cuda {

/// Of a response model's currents, where they have 16 bits.
template <class Model>
inline constexpr DType current_type = Model::integer ? DType::i16 : DType::f16;

/// One neuron's own spikes: the last 32 in a register, and older ones read back from memory.
class SpikeTrain {
 public:
  __device__ SpikeTrain(const Tensor& spikes, const Column& column, int lag)
      : spikes_(spikes),
        column_(column),
        lag_(lag),
        near_bit_(lag > 0 && lag <= word_bits ? 1U << (lag - 1) : 0) {
    if (near_bit_ != 0 && spikes.history > 0) recent_ = __brev(stored(-word_bits));
  }

  __device__ void begin_tile(int first) { far_ = lag_ > word_bits ? stored(first - lag_) : 0; }
  /// Whether it fired `lag` steps before step j of the tile.
  [[nodiscard]] __device__ bool lagged(int j) const {
    return ((recent_ & near_bit_) | (far_ & (1U << j))) != 0;
  }
  /// The newest in bit 0.
  [[nodiscard]] __device__ Word& recent() { return recent_; }
  __device__ void add(bool spike) { recent_ = 2 * recent_ + (spike ? 1 : 0); }

  /// Writes the first `length` of the `computed` steps since begin_tile().
  __device__ void end_tile(int first, int computed, int length) {
    const Word kept = column_.neuron() < spikes_.features ? recent_ >> (computed - length) : 0;
    const Word fired = __brev(kept) >> (tile_steps - length);
    count_ += __popc(fired);
    const Word word = transpose_bits(fired);
    if (lane() < length)
      spikes_.row<Word>(column_.row(spikes_, first + lane()))[column_.word] = word;
  }

  __device__ void add_count_to(std::uint64_t* total) {
    for (int half = 16; half > 0; half /= 2) count_ += __shfl_xor_sync(all_lanes, count_, half);
    if (lane() == 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), count_);
  }

 private:
  /// Bit j: whether it fired at step first + j.
  [[nodiscard]] __device__ Word stored(int first) const {
    const int step = first + lane();
    const bool there = step >= -spikes_.history && step < spikes_.steps;
    return transpose_bits(there ? spikes_.row<Word>(column_.row(spikes_, step))[column_.word] : 0);
  }

  const Tensor& spikes_;
  Column column_;
  int lag_;
  Word near_bit_;
  Word recent_ = 0;
  Word far_ = 0;
  unsigned count_ = 0;
};

}  // namespace snn::cuda
