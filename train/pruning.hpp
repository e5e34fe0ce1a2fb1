#pragma once

#include "snn/config.hpp"
#include "train/engine.hpp"

namespace snn {

/// Removes the weights that TrainingSpec::pruning takes before an epoch, from 1. It depends on the
/// parameters and the masks alone, so all ranks choose alike, and so does a resumed run.
void prune_before(int epoch, const Config& config, Engine& engine);

}  // namespace snn
