// The recurrent weights of k-winners-take-all: inhibition * ((1 + excitation) * identity - 1).
#pragma once

#include "core/ops/weights.hpp"

namespace snn::ops {

struct CompetitionWeights {
  const float* excitation;
  float inhibition;
  LowPrecisionCopy weight_copy;

  [[nodiscard]] SNN_INLINE Index tasks() const { return weight_copy.outputs; }
  [[nodiscard]] SNN_INLINE int width() const { return weight_copy.outputs; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    team.each(weight_copy.outputs, [&](int n) {
      weight_copy.store(row * weight_copy.outputs + n, inhibition * (n == row ? *excitation : -1));
    });
  }
};

struct CompetitionGradient {
  const float* d_weight_copy;
  int neurons;
  float inhibition;
  float* d_excitation;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE int width() const { return neurons; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    const float trace =
        team.sum(neurons, [&](int n) { return d_weight_copy[Index{n} * neurons + n]; });
    team.once([&] { *d_excitation = inhibition * trace; });
  }
};

}  // namespace snn::ops
