#pragma once

#include "core/ops/batch.hpp"
#include "core/random.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// Draws the neurons that are kept in this step, for the whole of each sample.
struct DrawMask {
  Random random;
  const Clock* clock;
  float probability;  ///< Of dropping a neuron.
  Tensor mask;        ///< Bits, one step long.

  [[nodiscard]] SNN_INLINE Index tasks() const { return mask.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return mask.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index b) const {
    const Random draws = random.stream(clock->step).stream(clock->first_batch_slot + b);
    team.each(mask.words(), [&](int w) {
      Word word = 0;
      for (int k = 0; k < word_bits; ++k) {
        word |= static_cast<Word>(draws.uniform(w * word_bits + k) >= probability) << k;
      }
      mask.row<Word>(b)[w] = word;
    });
  }
};

/// output = mask * input. For bits, the mask's gain is left to the output's.
struct ApplyMask {
  Tensor mask;
  Tensor input;
  Tensor output;

  [[nodiscard]] SNN_INLINE Index tasks() const { return output.rows(); }
  [[nodiscard]] SNN_INLINE int width() const {
    return output.type == DType::bits ? output.words() : output.features;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const Index b = row % output.batch;
    if (output.type == DType::bits) {
      team.each(output.words(), [&](int w) {
        output.row<Word>(row)[w] = input.row<Word>(row)[w] & mask.row<Word>(b)[w];
      });
    } else {
      team.each(output.features,
                [&](int f) { output.set(row, f, input.real(row, f) * mask.value(b, f)); });
    }
  }
};

}  // namespace snn::ops
