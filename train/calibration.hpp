#pragma once

#include "train/engine.hpp"

namespace snn {

/// Scales the weights of each layer in turn until it fires at about `rate` on the engine's first
/// batch, which must be full. Layers with a `given` weight stay as they are.
void fit_firing_rates(Engine& engine, double rate, const Parameters& given);

}  // namespace snn
