#pragma once

#include "common/options.hpp"
#include "snn/model.hpp"

namespace snn::app {

/// snn-model fit: see docs/fit.md.
void run_fit(const ModelOptions& options, const Model& model);

}  // namespace snn::app
