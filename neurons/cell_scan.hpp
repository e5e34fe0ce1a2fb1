// The steps of a cell between two snapshots, forward and backward: the core of every cell kernel.
#pragma once

#include "core/ops/cells.hpp"
#include "neurons/cell.hpp"

// Whole stretches are unrolled on a GPU, so that their steps stay in registers.
#ifdef __CUDA_ARCH__
#define SNN_UNROLL_WHOLE _Pragma("unroll (Whole ? ops::Cells::snapshot_steps : 1)")
#else
#define SNN_UNROLL_WHOLE
#endif

namespace snn {

template <class Model>
SNN_INLINE auto params_of(const ops::Cells& cells, const typename Model::Constants& c,
                          int feature) {
  float traits[most(+Model::traits, 1)]{};
  for (int k = 0; k < Model::traits; ++k) traits[k] = cells.traits[k].of(feature);
  return Model::prepare(c, traits);
}

/// The neurons of one thread or SIMD register. `Whole` promises that `length` is a whole stretch.
template <class Model, class N>
struct CellScan {
  using State = typename Model::template State<N>;
  using Step = typename Model::template Step<N>;
  using Adjoint = typename Model::template Adjoint<N>;

  const typename Model::Constants& c;
  typename Model::template Params<N> params;
  Adjoint adjoint{};
  typename N::Real d_traits[most(+Model::traits, 1)]{};

  /// Calls put(j, step) for each step, which takes input(j).
  template <bool Whole, class Input, class Put>
  SNN_INLINE void play(State& state, int length, const Input& input, const Put& put) const {
    SNN_UNROLL_WHOLE
    for (int j = 0; j < (Whole ? ops::Cells::snapshot_steps : length); ++j) {
      put(j, Model::step(c, params, state, input(j)));
    }
  }

  /// Plays the steps again from their snapshot, then calls put(j, gradient of input(j)), latest
  /// first, each after d_output(j).
  template <bool Whole, class Input, class Gradient, class Put>
  SNN_INLINE void rewind(State state, int length, const Input& input, const Gradient& d_output,
                         const Put& put) {
    Step steps[ops::Cells::snapshot_steps];
    play<Whole>(state, length, input, [&](int j, const Step& step) { steps[j] = step; });
    SNN_UNROLL_WHOLE
    for (int j = (Whole ? ops::Cells::snapshot_steps : length) - 1; j >= 0; --j) {
      put(j, Model::adjoint(c, params, steps[j], d_output(j), adjoint, d_traits));
    }
  }
};

}  // namespace snn

#undef SNN_UNROLL_WHOLE
