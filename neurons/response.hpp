// Response models: neurons whose gradient is a linear filter, so that the backward pass needs only
// the surrogate's slope at each step. They are the fastest kind; cell.hpp has the general one.
//
// A model is a struct of static members; back ends own the loops and the memory:
//   name, slayer_name, keys()    what users write
//   Constants, derive()          plain numbers worked out once from the keys
//   State<N>, step()             one step forward; all-zero state is rest
//   slope()                      the surrogate derivative of the spike at a voltage
//   Adjoint<N>, d_voltage(), adjoint()   one step backward, from the spike to the current
//   lagged                       whether step() reads the lagged members of Drive
//   integer                      whether step() truncates its input
//   constant_adjoint             whether d_voltage() leaves the Adjoint alone. Stretches of time
//                                can then go backward side by side
//   Simple                       optional: the model with cheaper functions, where that applies().
//                                Its General is the model itself
//   unsettled_step(), settle()   optional, for a GPU: step() with its last part put off until the
//                                next one, and what finishes that part before the state is stored
//   hurried_step()               optional, for a GPU: step() with more work but a shorter wait
//   amplified()                  optional: the Constants for currents that still lack a factor
//
// A spike is 1 here. SLAYER's is 1 / dt, which moves one factor dt into the surrogate.
#pragma once

#include "neurons/surrogate.hpp"

namespace snn {

template <class N>
struct Drive {
  typename N::Real current;         ///< The weighted input of this step.
  typename N::Int whole_current;    ///< The same, truncated toward zero.
  typename N::Real lagged_current;  ///< That of Dynamics::current_lag steps ago.
  typename N::Mask lagged_spike;    ///< Whether the neuron fired Dynamics::spike_lag steps ago.
};

template <class N>
struct Response {
  typename N::Mask spike;
  typename N::Real voltage;  ///< What is recorded, and what the surrogate sees.
};

inline constexpr NeuronField slayer_width{"surrogate_width", 1, 1e-6, 1e9, {}, false, "tauRho"};
inline constexpr NeuronField slayer_scale{"surrogate_scale", 1, 0, 1e9, {}, false, "scaleRho"};

/// SLAYER's surrogate: slope = scale / width * falloff.
inline Surrogate slayer_surrogate(const NeuronSpec& spec, double threshold, double factor) {
  const double width = spec.values.at("surrogate_width") * threshold;
  return Surrogate::make(spec, width, spec.values.at("surrogate_scale") * factor / width);
}

}  // namespace snn
