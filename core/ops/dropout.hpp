#pragma once

#include "core/ops/batch.hpp"
#include "core/random.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// Draws the neurons that are kept in this update, for the whole of each sample or for each step.
struct DrawMask {
  Random random;
  const Clock* clock;
  float probability;   ///< Of dropping a neuron.
  Tensor mask;         ///< Bits.
  int first_step = 0;  ///< Of the mask, in the sample.

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return mask.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return mask.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const Random draws =
        random.stream(clock->step).stream(clock->first_batch_slot + row % mask.batch);
    const Index first = (first_step + row / mask.batch) * mask.pitch();
    team.each(mask.words(), [&](int w) {
      Word word = 0;
      for (int k = 0; k < min(+word_bits, mask.features - w * word_bits); ++k) {
        word |= static_cast<Word>(draws.uniform(first + Index{w} * word_bits + k) >= probability)
                << k;
      }
      mask.row<Word>(row)[w] = word;
    });
  }
};

/// output = mask * input. For bits, the mask's gain is left to the output's.
struct ApplyMask {
  Tensor mask;
  Tensor input;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const Index drawn = row % mask.rows();
    if (output.type == DType::bits) {
      team.each(output.words(), [&](int w) {
        output.row<Word>(row)[w] = input.row<Word>(row)[w] & mask.row<Word>(drawn)[w];
      });
    } else {
      team.each(output.features,
                [&](int f) { output.set(row, f, input.real(row, f) * mask.value(drawn, f)); });
    }
  }
};

}  // namespace snn::ops
