// nvcc compiles this file, if there is one.
#include "tests/engine/own_models.hpp"

#include "snn/neuron.hpp"

namespace snn::test {
namespace {

struct Twin {
#ifdef SNN_OLD_TWIN
  static constexpr const char* name = "old_twin";
#else
  static constexpr const char* name = "twin";
#endif
  static constexpr NeuronKey keys[] = {{"current_decay", 0.5, 0, 1, true},
                                       {"voltage_decay", 0.25, 0, 1, true},
                                       {"threshold", 1, 0.01, 10}};
  static constexpr int states = 2;

  template <class R>
  SNN_FUNCTION static R step(const R* key, R* state, R input, float /*dt_ms*/) {
    state[1] = (1 - key[0]) * state[1] + input;
    const R v = (1 - key[1]) * state[0] + state[1];
    const R z = spike(v - key[2], 0.5F);
    state[0] = v * (1 - detach(z));
    return z;
  }
};

}  // namespace

#ifdef SNN_OLD_TWIN
void register_old_twin() { register_neuron<Twin>(); }
#else
void register_twin() { register_neuron<Twin>(); }
#endif

}  // namespace snn::test
