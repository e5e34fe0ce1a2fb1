// The recurrent weights of k-winners-take-all: inhibition * ((1 + excitation) * identity - 1).
#pragma once

#include "core/ops/weights.hpp"

namespace snn::ops {

struct CompetitionMirror {
  const float* excitation;
  float inhibition;
  Mirror mirror;

  [[nodiscard]] SNN_INLINE Index tasks() const { return mirror.outputs; }
  [[nodiscard]] SNN_INLINE int width() const { return mirror.outputs; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    team.each(mirror.outputs, [&](int n) {
      mirror.store(row * mirror.outputs + n, inhibition * (n == row ? *excitation : -1));
    });
  }
};

struct CompetitionGradient {
  const float* d_mirror;
  int neurons;
  float inhibition;
  float* d_excitation;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE int width() const { return neurons; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    const float trace = team.sum(neurons, [&](int n) { return d_mirror[Index{n} * neurons + n]; });
    team.once([&] { *d_excitation = inhibition * trace; });
  }
};

}  // namespace snn::ops
