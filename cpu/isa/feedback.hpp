// The product of a recurrent layer and its adjoint, for one step of one sample.
#pragma once

#include "cpu/isa/block.hpp"
#include "cpu/isa/transposed.hpp"

namespace snn::cpu::SNN_ISA {

class Feedback {
 public:
  Feedback(const ops::Weights& weights, float offset, const Tensor& spikes)
      : weights_(static_cast<const float*>(weights.data)),
        neurons_(spikes.features),
        offset_(offset),
        gain_(spikes.gain) {}

  /// current = input + offset + weights * spikes, rounded as the separate operations round it.
  /// `current` may be `input`. The padding of `spikes` may hold anything.
  void add(const Word* spikes, const float* input, float* current) const;

 private:
  const float* weights_;
  int neurons_;
  float offset_, gain_;
};

/// What the later steps of a sample add to the gradient of its spikes. It starts from and ends in
/// `carried`, if that is present.
class FeedbackGradient {
 public:
  FeedbackGradient(const TransposedWeights& weights, const Tensor& carried, const Block& block)
      : weights_(weights), d_spikes_(part_of(carried, block, 0, +own_)) {}
  FeedbackGradient(const FeedbackGradient&) = delete;
  FeedbackGradient& operator=(const FeedbackGradient&) = delete;

  /// The whole gradient of a step's spikes, which is valid until send_back().
  SNN_INLINE const float* added_to(const float* d_output) {
    add(d_spikes_, d_output, weights_.pitch());
    return d_spikes_;
  }
  SNN_INLINE void send_back(const float* d_current) { weights_.apply(d_current, d_spikes_); }

 private:
  alignas(64) float own_[max_recurrent_neurons]{};
  const TransposedWeights& weights_;
  float* d_spikes_;
};

}  // namespace snn::cpu::SNN_ISA
