#pragma once

#include "core/tensor.hpp"

namespace snn::cuda::recurrent {

/// One neuron in the layer's tensors, which all have the same batch and pitch. Reading is
/// apart from decoding, so that nothing waits for a word before it is needed.
class Series {
 public:
  template <class Place>
  __device__ Series(const Tensor& like, const Place& column)
      : own_(column.sample * like.pitch() + column.neuron()), stride_(like.batch * like.pitch()) {
    asm("" : "+r"(own_), "+r"(stride_));  // Or the compiler works them out again at every step.
  }

  [[nodiscard]] __device__ __forceinline__ std::size_t at(unsigned step) const {
    return std::size_t{step} * stride_ + own_;
  }

  /// The word that holds its number; zero for a step that the tensor lacks.
  [[nodiscard]] __device__ __forceinline__ Word read(const Tensor& t, DType type, int step) const {
    const bool there = static_cast<unsigned>(step) < static_cast<unsigned>(t.steps);
    return there ? static_cast<const Word*>(t.data)[at(step) >> (type == DType::f32 ? 0 : 1)] : 0;
  }

  __device__ __forceinline__ void prefetch(const Tensor& t, int step) const {
    const Word* word =
        static_cast<const Word*>(t.data) + (at(step) >> (t.type == DType::f32 ? 0 : 1));
    if (step < t.steps) asm volatile("prefetch.global.L2 [%0];" ::"l"(word));
  }

  [[nodiscard]] __device__ __forceinline__ float decode(DType type, Word word) const {
    const auto half = static_cast<std::uint16_t>(word >> (own_ % 2 * 16));
    const float narrow =
        type == DType::f16 ? load_real(&half, DType::f16, 0) : load_real(&half, DType::bf16, 0);
    return type == DType::f32 ? __uint_as_float(word) : narrow;
  }

  __device__ __forceinline__ void write(const Tensor& t, DType type, int step, float x) const {
    store_real(t.data, type, static_cast<Index>(at(step)), x);
  }

 private:
  unsigned own_, stride_;
};

}  // namespace snn::cuda::recurrent
