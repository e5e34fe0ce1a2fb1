// The adjoint of a small dense product, one row at a time.
#pragma once

#include "cpu/isa/simd.hpp"

namespace snn::cpu::SNN_ISA {

/// A copy of the weights. Of those that one thread has made, only the last is valid.
class TransposedWeights {
 public:
  TransposedWeights(const ops::Weights& weights, int inputs, int outputs);

  /// The inputs, rounded up to whole registers.
  [[nodiscard]] int pitch() const { return pitch_; }

  /// Writes pitch() numbers of d_input = transpose(weights) * d_current.
  void apply(const float* d_current, float* d_input) const;

 private:
  int outputs_, pitch_;
  float* rows_;
};

}  // namespace snn::cpu::SNN_ISA
