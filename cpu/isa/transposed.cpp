#include "cpu/isa/transposed.hpp"

#include "cpu/isa/weight_rows.hpp"

namespace snn::cpu::SNN_ISA {
namespace {

/// A few registers are summed in two halves, or each addition would wait for the one before.
template <int Vectors>
SNN_INLINE void weigh_rows(const float* rows, Index pitch, const float* factors, int count,
                           float* out) {
  using Sum = Run<Simd::Real, Vectors>;
  Sum even{};
  Sum odd{};
  int n = 0;
  for (; Vectors <= 6 && n + 1 < count; n += 2) {
    even.add_scaled(factors[n], Sum::at(rows + n * pitch));
    odd.add_scaled(factors[n + 1], Sum::at(rows + (n + 1) * pitch));
  }
  for (; n < count; ++n) even.add_scaled(factors[n], Sum::at(rows + n * pitch));
  (even + odd).store(out);
}

}  // namespace

TransposedWeights::TransposedWeights(const ops::Weights& weights, int inputs, int outputs)
    : outputs_(outputs), pitch_(ceil_div(inputs, lanes) * lanes) {
  thread_local Scratch<float> scratch;
  rows_ = scratch.reserve(Index{outputs} * pitch_);
  const auto* from = static_cast<const float*>(weights.data);
  for (Index n = 0; n < outputs; ++n) {
    for (Index i = 0; i < pitch_; ++i)
      rows_[n * pitch_ + i] = i < inputs ? from[i * outputs + n] : 0;
  }
}

void TransposedWeights::apply(const float* d_current, float* d_input) const {
  constexpr int segment = segment_vectors * lanes;
  for (int first = 0; first < pitch_; first += segment) {
    with_vectors(min(segment, pitch_ - first), [&](auto vectors) {
      weigh_rows<vectors>(rows_ + first, pitch_, d_current, outputs_, d_input + first);
    });
  }
}

}  // namespace snn::cpu::SNN_ISA
