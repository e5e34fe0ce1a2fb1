#pragma once

#include "common/options.hpp"

namespace snn::app {

/// What the replay of an export found, as readable text or as JSON.
void print_verdict(const ExportReport& report, const ModelOptions& options);

}  // namespace snn::app
