// What Ranvier adds to the files that it exports, and other readers pass over: how events are
// binned, what the outputs mean, and the conventions under which the file was checked.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include "core/hdf5/file.hpp"
#include "deploy/exchange/document.hpp"
#include "deploy/exchange/findings.hpp"
#include "snn/exchange.hpp"

namespace snn::exchange {

/// The names of the datasets begin with `prefix`.
void write_metadata(Document& document, const std::string& prefix, const Model& model,
                    const ImportOptions& conventions);

/// 0 for a file without metadata.
std::int64_t metadata_version(const hdf5::File& file, const std::string& prefix);

/// A model without layers, if the file has metadata. Fills in the `options` that are not set.
std::optional<Model> read_metadata(const hdf5::File& file, const std::string& prefix,
                                   ImportOptions& options, Findings& findings);

/// Whether it is positive and finite, or not given.
inline bool is_possible_step(const std::optional<double>& dt) {
  return !dt || (*dt > 0 && std::isfinite(*dt));
}

/// For a file that names no sample length.
inline constexpr int guessed_steps = 1000;

}  // namespace snn::exchange
