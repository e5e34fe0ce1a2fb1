// NIR graphs; see docs/exchange.md.
#pragma once

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::nir {

inline constexpr const char* metadata_prefix = "node/metadata/ranvier_";

/// With `any_step`, a graph whose step is not known gets one that it allows.
ImportedModel read(const hdf5::File& file, ImportOptions options, bool any_step = false);
/// The result is of use only if the findings are clean.
exchange::Document write(const Model& model, const ExportOptions& options,
                         exchange::Findings& findings);

}  // namespace snn::nir
