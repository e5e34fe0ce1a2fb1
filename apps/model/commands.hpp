// The commands of snn-model that play inputs. See docs/exchange.md and docs/fit.md.
#pragma once

#include <optional>
#include <string>

#include "common/options.hpp"
#include "snn/fit.hpp"

namespace snn::app {

void run_export(ModelOptions options);
void run_fit(const ModelOptions& options);
/// Returns false, and does nothing, unless --chip or the model's target is Xylo or Speck.
bool fit_synsense_chip(ModelOptions options, const Model& model);

/// snn-model fit for the C export.
void print_source_memory(const Model& model, const ModelOptions& options);
/// Empty if there can be no such export.
std::optional<SourceMemory> memory_if_exportable(const Model& model);
/// Its flash and RAM, in a sentence.
std::string describe_total(const SourceMemory& memory);

}  // namespace snn::app
