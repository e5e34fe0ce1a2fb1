// The MODEL and INPUT arguments of snn-sim and snn-model.
#pragma once

#include "common/options.hpp"
#include "snn/inputs.hpp"

namespace snn::app {

/// The model, with the flags for events applied to its input. Prints what the import assumed.
Model open_model(const PlayOptions& options);

/// `model` is from open_model(). With `whole`, each input is played to its end.
Inputs open_inputs(const PlayOptions& options, const Model& model, bool whole = false);

}  // namespace snn::app
