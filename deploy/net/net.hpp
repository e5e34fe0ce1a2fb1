// The `.net` files of SLAYER and lava-dl; see docs/exchange.md.
#pragma once

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::net {

ImportedModel read(const hdf5::File& file, ImportOptions options);
/// The result is of use only if the findings are clean.
exchange::Document write(const Model& model, Target target, exchange::Findings& findings);

}  // namespace snn::net
