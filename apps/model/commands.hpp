// The commands of snn-model.
#pragma once

#include "apps/common/options.hpp"

namespace snn::app {

void run_info(const ModelOptions& options);
void run_export(const ModelOptions& options);

/// The model in Loihi's integers. Prints what that changed.
Model quantized(const Model& model);

/// The network of the config MODEL, with SLAYER's text files as its weights.
Model read_text_weights(const ModelOptions& options);

}  // namespace snn::app
