// The commands of snn-model that play inputs. See docs/exchange.md and docs/fit.md.
#pragma once

#include "common/options.hpp"

namespace snn::app {

void run_export(ModelOptions options);
void run_fit(const ModelOptions& options);
/// Returns false, and does nothing, unless --chip or the model's target is Xylo or Speck.
bool fit_synsense_chip(ModelOptions options, const Model& model);

}  // namespace snn::app
