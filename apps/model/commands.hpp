// The commands of snn-model.
#pragma once

#include "common/options.hpp"

namespace snn::app {

void run_info(const ModelOptions& options);
void run_export(const ModelOptions& options);

}  // namespace snn::app
