// A Provenance as tables of a checkpoint or of an export's metadata.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/hdf5/file.hpp"
#include "snn/provenance.hpp"

namespace snn::hdf5 {

struct ProvenanceTable {
  std::string name;
  std::vector<std::int64_t> values;
};

/// The lists to store, as docs/files.md describes them. Their names start with `prefix`.
std::vector<ProvenanceTable> provenance_tables(const std::string& prefix,
                                               const Provenance& provenance);
Provenance read_provenance(const File& file, const std::string& prefix);

}  // namespace snn::hdf5
