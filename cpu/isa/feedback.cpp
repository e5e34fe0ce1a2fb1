#include "cpu/isa/feedback.hpp"

#include "cpu/isa/weight_rows.hpp"

namespace snn::cpu::SNN_ISA {

void Feedback::add(const Word* spikes, const float* input, float* current) const {
  constexpr int segment = segment_vectors * lanes;
  const int neurons = neurons_;
  Index rows[max_recurrent_neurons];
  int count = 0;
  for_each_spike(spikes, 0, ceil_div(neurons, word_bits), [&](int neuron) {
    rows[count] = Index{neuron} * neurons;
    count += static_cast<int>(neuron < neurons);
  });
  alignas(64) float sums[max_recurrent_neurons];
  for (int i = 0; i < neurons; i += lanes) Simd::store(sums + i, Simd::Real{});
  for (int first = 0; first < neurons && count > 0; first += segment) {
    add_rows<Order::summed_first>(weights_ + first, {rows, count}, min(segment, neurons - first),
                                  sums + first);
  }
  for (int i = 0; i < neurons; i += lanes)
    Simd::store(current + i, Simd::load(input + i) + offset_ + gain_ * Simd::load(sums + i));
}

}  // namespace snn::cpu::SNN_ISA
