// Choosing the validation and test samples among the training samples.
#pragma once

#include "snn/dataset.hpp"

namespace snn {

/// As hold_out(dataset, data), but what the model of `options` has seen stays in its split.
void hold_out(Dataset& dataset, const DataSpec& data, const LoadOptions& options);

}  // namespace snn
