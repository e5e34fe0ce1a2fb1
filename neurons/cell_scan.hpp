// The steps of a cell between two snapshots, forward and backward: the core of every cell kernel.
#pragma once

#include "core/number.hpp"
#include "core/ops/cells.hpp"

#ifdef __CUDA_ARCH__
#define SNN_ROLLED _Pragma("unroll 1")
#else
#define SNN_ROLLED
#endif

namespace snn {

template <class N>
struct Currents {
  typename N::Real real;
  typename N::Real imag{};
};

/// What every Step starts with.
template <class N>
struct Firing {
  typename N::Mask spike;
  typename N::Real voltage;   ///< What is recorded: before the reset.
  typename N::Real output{};  ///< What is sent, unless Dynamics::output is `spikes`.
};

template <class Model>
SNN_INLINE auto params_of(const ops::Cells& cells, const typename Model::Constants& c,
                          int feature) {
  float neuron_parameters[max(+Model::neuron_parameters, 1)]{};
  for (int k = 0; k < Model::neuron_parameters; ++k)
    neuron_parameters[k] = cells.neuron_parameters[k].of(feature);
  return Model::prepare(c, neuron_parameters);
}

template <class Model>
concept HasVoltageAdjoint = requires(typename Model::template Params<Scalar> params,
                                     typename Model::template Step<Scalar> step,
                                     typename Model::template Adjoint<Scalar> adjoint, float* d) {
  Model::template voltage_adjoint<Scalar>(params, step, 0.0F, adjoint, d);
};

/// The neurons of one thread or SIMD register. `Whole` promises that `length` is a whole stretch,
/// which is then unrolled by recursion: in an array, even of an unrolled loop, a GPU stores its
/// steps to memory.
template <class Model, class N>
struct CellScan {
  using State = typename Model::template State<N>;
  using Step = typename Model::template Step<N>;
  using Adjoint = typename Model::template Adjoint<N>;

  const typename Model::Constants& c;
  typename Model::template Params<N> params;
  Adjoint adjoint{};
  typename N::Real d_neuron_parameters[max(+Model::neuron_parameters, 1)]{};

  /// Calls put(j, step) for each step, which takes input(j).
  template <bool Whole, int J = 0, class Input, class Put>
  SNN_INLINE void forward(State& state, int length, const Input& input, const Put& put) const {
    if constexpr (!Whole) {
      SNN_ROLLED
      for (int j = 0; j < length; ++j) put(j, Model::step(c, params, state, input(j)));
    } else if constexpr (J < ops::Cells::snapshot_steps) {
      put(J, Model::step(c, params, state, input(J)));
      forward<Whole, J + 1>(state, length, input, put);
    }
  }

  /// Recomputes the steps from their snapshot, then calls put(j, gradient of input(j)), latest
  /// first, each after d_output(j).
  template <bool Whole, int J = 0, class Input, class Gradient, class Put>
  SNN_INLINE void backward(State state, int length, const Input& input, const Gradient& d_output,
                           const Put& put) {
    if constexpr (!Whole) {
      Step steps[ops::Cells::snapshot_steps];
      forward<false>(state, length, input, [&](int j, const Step& step) { steps[j] = step; });
      SNN_ROLLED
      for (int j = length - 1; j >= 0; --j)
        put(j, Model::adjoint(c, params, steps[j], d_output(j), adjoint, d_neuron_parameters));
    } else if constexpr (J < ops::Cells::snapshot_steps) {
      const Step step = Model::step(c, params, state, input(J));
      backward<Whole, J + 1>(state, length, input, d_output, put);
      put(J, Model::adjoint(c, params, step, d_output(J), adjoint, d_neuron_parameters));
    }
  }

  /// backward<false>() for a loss that also reads the voltages, whose gradient is d_voltage(j).
  template <class Input, class Gradient, class VoltageGradient, class Put>
  SNN_INLINE void backward_with_voltage(State state, int length, const Input& input,
                                        const Gradient& d_output, const VoltageGradient& d_voltage,
                                        const Put& put) {
    Step steps[ops::Cells::snapshot_steps];
    forward<false>(state, length, input, [&](int j, const Step& step) { steps[j] = step; });
    SNN_ROLLED
    for (int j = length - 1; j >= 0; --j) {
      auto d = Model::adjoint(c, params, steps[j], d_output(j), adjoint, d_neuron_parameters);
      d.real += Model::template voltage_adjoint<N>(params, steps[j], d_voltage(j), adjoint,
                                                   d_neuron_parameters);
      put(j, d);
    }
  }
};

}  // namespace snn

#undef SNN_ROLLED
