// Not part of the API: a model from snn/neuron.hpp as a cell model (neurons/cell.hpp), and the
// library's scans for it. cmake/ScanHeaders.cmake copies those to snn/detail/.
#pragma once

#include "snn/detail/own_model.hpp"
#include "snn/dual.hpp"

#ifdef __CUDACC__
// nvcc would warn that CellScan calls host lambdas, which it does only in the CPU's scans.
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20013, 20015
#include "snn/detail/cuda/cell_scans.cuh"
#include "snn/detail/cuda/recurrent_plain.cuh"
#pragma nv_diagnostic pop
#endif
#include "snn/detail/cpu/isa/cell_scans.hpp"

namespace snn::detail {

/// N is always a single neuron, because a user's step may branch.
template <class Model>
struct OwnCell {
  static constexpr int currents = 1;
  static constexpr int states = Model::states;
  static constexpr int neuron_parameters = sizeof(Model::keys) / sizeof(Model::keys[0]);
  /// A user's step may loop on its input or index with it, so it must not get undefined numbers.
  static constexpr bool needs_zero_padding = true;

  struct Constants {
    float dt_ms;
  };

  template <class N>
  struct Params {
    float keys[neuron_parameters];
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* keys) {
    Params<Scalar> p;
    for (int k = 0; k < neuron_parameters; ++k) p.keys[k] = keys[k];
    return p;
  }

  template <class N>
  struct State {
    float of[states];
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
    float input;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    Dual<0> keys[neuron_parameters];
    Dual<0> state[states];
    for (int k = 0; k < neuron_parameters; ++k) keys[k] = p.keys[k];
    for (int i = 0; i < states; ++i) state[i] = s.of[i];
    const Dual<0> output = Model::step(+keys, +state, Dual<0>(in.real), c.dt_ms);
    for (int i = 0; i < states; ++i) s.of[i] = state[i].value;
    return {{output.value != 0, s.of[0]}, before, in.real};
  }

  template <class N>
  using Adjoint = State<N>;

  /// Repeats the step on dual numbers, with a direction for each state, each key and the input.
  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        float d_output, Adjoint<N>& a, float* d_keys) {
    constexpr int input = states + neuron_parameters;
    Dual<input + 1> seeds[input + 1];
    for (int i = 0; i < states; ++i) seeds[i] = step.before.of[i];
    for (int k = 0; k < neuron_parameters; ++k) seeds[states + k] = p.keys[k];
    seeds[input] = step.input;
    for (int d = 0; d <= input; ++d) seeds[d].slopes[d] = 1;
    const auto output = Model::step(seeds + states, +seeds, seeds[input], c.dt_ms);
    float totals[input + 1];
    for (int d = 0; d <= input; ++d) {
      totals[d] = d_output * output.slopes[d];
      for (int i = 0; i < states; ++i) totals[d] += a.of[i] * seeds[i].slopes[d];
    }
    for (int i = 0; i < states; ++i) a.of[i] = totals[i];
    for (int k = 0; k < neuron_parameters; ++k) d_keys[k] += totals[states + k];
    return {totals[input]};
  }
};

/// What the CPU's scans need of a number type besides.
struct OneLane : Scalar {
  SNN_INLINE static float load(const float* from) { return *from; }
  SNN_INLINE static void store(float* to, float x) { *to = x; }
  SNN_INLINE static Word to_bits(bool mask) { return mask ? 1 : 0; }
  /// Rounded twice, since fmaf() may be a call.
  SNN_INLINE static float fma(float a, float b, float c) { return a * b + c; }
};

template <class Model, class Op>
void scan_on_cpu(const void* op, const void* block, float dt_ms) {
  const auto& own = *static_cast<const cpu::Block*>(block);
  cpu::scan_cells<OwnCell<Model>, OneLane>(*static_cast<const Op*>(op), {dt_ms}, own,
                                           own.sample + 1);
}

#ifdef __CUDACC__
template <class Model, class Op>
int scan_on_gpu(const void* op, void* stream, float dt_ms) {
  return cuda::scan_cells<OwnCell<Model>>(static_cast<cudaStream_t>(stream),
                                          *static_cast<const Op*>(op), {dt_ms});
}

template <class Model, class Op>
int scan_layer_on_gpu(const void* op, void* stream, float dt_ms) {
  return cuda::recurrent::scan_layer<OwnCell<Model>>(static_cast<cudaStream_t>(stream),
                                                     *static_cast<const Op*>(op), {dt_ms});
}
#endif

}  // namespace snn::detail
