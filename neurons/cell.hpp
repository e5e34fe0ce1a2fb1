// Cell models: neurons with any dynamics, learnable parameters, and a gradient that may follow the
// reset.
//
// A model is a struct of static members, which inherits the defaults of Cell. N is a number type:
// one neuron in a CUDA thread, or a SIMD register of them. Back ends own the loops and the memory.
//   name, keys()          what users write
//   Constants, derive()   plain numbers worked out once from the keys. derive() also fills in the
//                         Dynamics: the neuron parameters, and what exporters and pictures need
//   neuron_parameters     how many numbers can be learned or differ between channels
//   Params<N>, prepare()  what step() needs of a neuron's parameters, in 32-bit members
//   State<N>              what a neuron remembers, in 32-bit members; all zero is rest
//   Step<N>, step()       one step forward, and what its adjoint needs to know of it
//   Adjoint<N>, adjoint() one step backward. The Adjoint holds the gradients of the step after. A
//                         parameter gets its gradient from the step that applies it, as a decay
//                         does from the state before the step, since a pass may start from a state.
//                         An Adjoint holds only reals, and adjoint() is linear in it and in the
//                         gradient that it gets, so stretches of time can go side by side
//   voltage_adjoint()     optional: adds the gradient of a step's recorded voltage to what
//                         adjoint() has just left, and returns its share of the input's gradient
//   Kernel                optional: the model whose compiled code it shares
#pragma once

#include <cmath>
#include <vector>

#include "core/number.hpp"
#include "neurons/cell_scan.hpp"
#include "neurons/surrogate.hpp"

namespace snn {

struct Cell {
  static constexpr int currents = 1;          ///< 2 if it reads Currents::imag.
  static constexpr bool recurs = true;        ///< Whether it is worth a fused recurrent kernel.
  static constexpr bool has_factors = false;  ///< Whether its factors() gives CellFactors.
};

/// What a model's factors() leaves to a fused scan, which merges it with the norm and the pooling.
template <class State>
struct CellFactors {
  float input_factor = 1;  ///< step() gets input_factor * x + input_offset.
  float input_offset = 0;
  float gradient_factor = 1;  ///< On the d_output that adjoint() gets.
  State rest{};
};

// Keys that many models have.
inline constexpr NeuronOption learn_decays{"learn_decays"};
inline constexpr NeuronOption learn_threshold{"learn_threshold"};
inline constexpr NeuronOption learn_bias{"learn_bias"};
inline constexpr NeuronOption per_channel{"per_channel"};
inline constexpr NeuronOption per_neuron{"per_neuron"};
inline constexpr NeuronField neuron_parameter_learning_rate{"learning_rate", 0, 0, 1e9};

inline NeuronParameterSpec decay_parameter(const NeuronSpec& spec, std::string_view role,
                                           double decay) {
  return {role, decay, learn_decays.of(spec) != 0};
}

inline NeuronParameterSpec threshold_parameter(const NeuronSpec& spec, double threshold,
                                               double lowest) {
  return {"threshold", threshold, learn_threshold.of(spec) != 0, static_cast<float>(lowest), 1e9F};
}

inline NeuronParameterSpec bias_parameter(const NeuronSpec& spec, const char* key) {
  return {key, spec.values.at(key), learn_bias.of(spec) != 0, -1e9F, 1e9F};
}

/// The kernel with which SLAYER's losses filter the output of cells: 5 ms, down to a hundredth.
inline std::vector<float> cell_psp(const NeuronContext& context) {
  std::vector<float> taps{1};
  for (int j = 1; j < context.steps && j * context.dt_ms < 23; ++j) {
    taps.push_back(static_cast<float>(std::exp(-j * context.dt_ms / 5)));
  }
  return taps;
}

}  // namespace snn
