// The models that users register (snn/neuron.hpp).
#pragma once

#include "neurons/catalog.hpp"

namespace snn {

/// Appends to neuron_models().
void add_to_catalog(NeuronModel model);

/// Fills in `out` and returns true if the complete spec names such a model.
bool derive_own(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out);

}  // namespace snn
