// The commands of snn-model that play inputs. See docs/exchange.md and docs/fit.md.
#pragma once

#include "common/options.hpp"

namespace snn::app {

void run_export(ModelOptions options);
void run_fit(const ModelOptions& options);

}  // namespace snn::app
