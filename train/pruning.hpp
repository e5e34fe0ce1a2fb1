#pragma once

#include "snn/checkpoint.hpp"
#include "snn/config.hpp"
#include "train/engine.hpp"

namespace snn {

/// Once a stored run has begun to prune, it keeps its epochs of pruning, whose defaults would move
/// with a longer run. Otherwise worse epochs would outrank the best one again.
void keep_pruning_epochs(TrainingSpec& training, const Checkpoint& stored);

/// Removes the weights that TrainingSpec::pruning takes before an epoch, from 1. It depends on the
/// parameters and the masks alone, so all ranks choose alike, and so does a resumed run.
void prune_before(int epoch, const Config& config, Engine& engine);

}  // namespace snn
