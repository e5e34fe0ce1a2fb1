// Neuron models of one's own. A model gives one step in time; its gradient is derived from that.
//
//   struct Leaky {
//     static constexpr const char* name = "leaky";
//     static constexpr snn::NeuronKey keys[] = {{"keep", 0.9, 0, 1, true}};
//     static constexpr int states = 1;
//
//     template <class R>
//     SNN_FUNCTION static R step(const R* key, R* state, R input, float dt_ms) {
//       const R v = key[0] * state[0] + input;
//       const R z = spike(v - 1, 0.5F);
//       state[0] = v * (1 - detach(z));
//       return z;
//     }
//   };
//
// R is a Dual (snn/dual.hpp). The state is all zero at rest, and state[0] is recorded as the
// voltage. step() returns 1 for a spike and otherwise 0.
#pragma once

#include <span>

#include "snn/detail/own_cell.hpp"

namespace snn {

/// A number of a model that configs set.
struct NeuronKey {
  const char* name = "";
  double fallback = 0;
  double lowest = -1e9;
  double highest = 1e9;
  bool learnable = false;  ///< Whether the neuron's option `learn` makes it a learned parameter.
};

namespace detail {
void add_neuron(const char* name, std::span<const NeuronKey> keys, int states, OwnScan forward,
                OwnScan backward);
}  // namespace detail

#ifdef __CUDACC__
inline namespace with_cuda {
#endif

/// From now on configs, checkpoints and NeuronSpec can name the model. It runs on the CPU and, if
/// nvcc compiles this call, on the GPU. Call it before other threads use the library. Throws
/// InputError if another model has the name.
template <class Model>
void register_neuron() {
  static_assert(Model::states >= 1, "a neuron needs a state");
  static_assert(
      detail::OwnCell<Model>::neuron_parameters <= detail::ops::Cells::max_neuron_parameters,
      "a neuron has at most six keys");
  detail::OwnScan forward{detail::scan_on_cpu<Model, detail::ops::CellForward>, nullptr, nullptr};
  detail::OwnScan backward{detail::scan_on_cpu<Model, detail::ops::CellBackward>, nullptr, nullptr};
#ifdef __CUDACC__
  forward.gpu = detail::scan_on_gpu<Model, detail::ops::CellForward>;
  backward.gpu = detail::scan_on_gpu<Model, detail::ops::CellBackward>;
  forward.gpu_recurrent = detail::scan_layer_on_gpu<Model, detail::ops::RecurrentForward>;
  backward.gpu_recurrent = detail::scan_layer_on_gpu<Model, detail::ops::RecurrentBackward>;
#endif
  detail::add_neuron(Model::name, Model::keys, Model::states, forward, backward);
}

#ifdef __CUDACC__
}  // namespace with_cuda
#endif

}  // namespace snn
