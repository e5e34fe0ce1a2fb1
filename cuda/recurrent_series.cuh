#pragma once

#include "core/tensor.hpp"

namespace snn::cuda::recurrent {

/// Keeps a number in a register. The compiler would rather work it out again at every step, which a
/// kernel that waits for each step cannot afford.
__device__ __forceinline__ void keep(unsigned& x) { asm("" : "+r"(x)); }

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

 private:
  unsigned own_, stride_;
};

}  // namespace snn::cuda::recurrent
