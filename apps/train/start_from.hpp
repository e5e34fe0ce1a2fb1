#pragma once

#include "common/options.hpp"
#include "snn/trainer.hpp"

namespace snn::app {

/// Gives a new trainer those parameters of a model file that fit its network, and says which.
/// Throws InputError if none does.
void start_from(const TrainOptions& options, Trainer& trainer);

/// The network of --start-from, for a config that has this input and no layers.
NetworkSpec starting_network(const TrainOptions& options, const InputSpec& input);

Model starting_model(const TrainOptions& options, const InputSpec& input);

}  // namespace snn::app
