#pragma once

#include "cuda/cell_tile.cuh"

namespace snn::cuda::recurrent {

/// Keeps a number in a register. The compiler would rather work it out again at every step, which a
/// kernel that waits for each step cannot afford.
__device__ __forceinline__ void keep(unsigned& x) { asm("" : "+r"(x)); }
template <class T>
__device__ __forceinline__ void keep(T*& global) {
  asm("" : "+l"(global));
  __builtin_assume(__isGlobal(global));
}

/// The same for a number that the assembler would still work out again. The whole warp calls it.
__device__ __forceinline__ unsigned kept_by_shuffle(unsigned x) {
  return __shfl_sync(all_lanes, x, lane());
}

/// One neuron in a recurrent layer's tensors, which all have the same batch and pitch.
class Series {
 public:
  template <class Place>
  __device__ Series(const Tensor& like, const Place& place)
      : own_(place.sample * like.pitch() + place.neuron()), stride_(like.batch * like.pitch()) {
    keep(own_);
    keep(stride_);
  }

  [[nodiscard]] __device__ __forceinline__ std::size_t at(unsigned step) const {
    return std::size_t{step} * stride_ + own_;
  }

  /// The steps of a tensor from one on, whose addresses then take an instruction each.
  template <class T>
  struct Run {
    T* first;
    unsigned stride;
    int length;

    [[nodiscard]] __device__ __forceinline__ T* at(unsigned j) const {
      return strided(first, stride, j);
    }
    __device__ __forceinline__ void step_back() {
      first -= stride;
      ++length;
    }
    /// Zero for a step that the tensor lacks.
    [[nodiscard]] __device__ __forceinline__ T read(int j) const {
      return j < length ? *at(j) : T{};
    }
  };
  /// It is empty if `step` is negative.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ Run<T> from(const Tensor& t, int step) const {
    T* first = static_cast<T*>(t.data) + at(step);
    keep(first);
    return {first, stride_, step < 0 ? 0 : t.steps - step};
  }

  /// The same for this neuron, which is an even one, together with the next. A Pair holds both.
  template <class Pair>
  [[nodiscard]] __device__ __forceinline__ Run<Pair> pairs_from(const Tensor& t, int step) const {
    Pair* first = static_cast<Pair*>(t.data) + at(step) / 2;
    keep(first);
    return {first, stride_ / 2, step < 0 ? 0 : t.steps - step};
  }

  /// Zero for a step that the tensor lacks.
  template <class T>
  [[nodiscard]] __device__ __forceinline__ T read(const Tensor& t, int step) const {
    return static_cast<unsigned>(step) < static_cast<unsigned>(t.steps)
               ? static_cast<const T*>(t.data)[at(step)]
               : T{};
  }

  __device__ __forceinline__ void write(const Tensor& t, DType type, int step, float x) const {
    store_real(t.data, type, static_cast<Index>(at(step)), x);
  }

  /// The same two for a tensor of whatever type, which may be absent going in.
  [[nodiscard]] __device__ __forceinline__ float number(const Tensor& t, int step) const {
    const bool there = static_cast<unsigned>(step) < static_cast<unsigned>(t.steps);
    return there ? load_real(t.data, t.type, static_cast<Index>(at(step))) : 0;
  }
  __device__ __forceinline__ void set(const Tensor& t, int step, float x) const {
    t.type == DType::f32 ? write(t, DType::f32, step, x)
                         : store_bf16(t.data, static_cast<Index>(at(step)), x);
  }

  /// Starts to bring a step that will soon be read into the cache.
  __device__ __forceinline__ void announce(const Tensor& t, int step) const {
    if (static_cast<unsigned>(step) < static_cast<unsigned>(t.steps))
      prefetch(static_cast<const char*>(t.data) + at(step) * (bits_of(t.type) / 8));
  }

  /// Writes the spikes of a warp that has a word of neurons, and returns their number.
  __device__ __forceinline__ int fire(const Tensor& spikes, int step, bool spike) const {
    const Word word = __ballot_sync(all_lanes, static_cast<int>(spike));
    if (lane() == 0) static_cast<Word*>(spikes.data)[at(step) / word_bits] = word;
    return __popc(word);
  }

 private:
  unsigned own_, stride_;
};

}  // namespace snn::cuda::recurrent
