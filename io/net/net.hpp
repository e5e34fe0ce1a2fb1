// The `.net` files of SLAYER and lava-dl; see docs/exchange.md.
#pragma once

#include "hdf5/file.hpp"
#include "io/exchange/document.hpp"
#include "io/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::net {

inline bool is_net(const hdf5::File& file) { return file.has("layer/0/type"); }

ImportedModel read(const hdf5::File& file, ImportOptions options);
/// The result is of use only if the findings are clean.
exchange::Document write(const Model& model, Target target, exchange::Findings& findings);

}  // namespace snn::net
