// What Ranvier adds to the files that it exports, and other readers pass over: how events are
// binned, what the outputs mean, and the conventions under which the file was checked.
#pragma once

#include <optional>
#include <string>

#include "hdf5/file.hpp"
#include "io/exchange/document.hpp"
#include "io/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

/// The names of the datasets begin with `prefix`.
void write_metadata(Document& document, const std::string& prefix, const Model& model,
                    const ImportOptions& conventions);

/// A model without layers, if the file has metadata. Fills in the `options` that are not set.
std::optional<Model> read_metadata(const hdf5::File& file, const std::string& prefix,
                                   ImportOptions& options, Findings& findings);

/// For a file that names no sample length.
inline constexpr int guessed_steps = 1000;

}  // namespace snn::exchange
