// HDF5 datasets as records. They are read in the file's own types, which NumberType converts many
// times faster than HDF5 does.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/hdf5/file.hpp"
#include "datasets/tables/records.hpp"

namespace snn {

/// A list of numbers, which is one field of the given name; a list of compounds; or a matrix.
Records hdf5_records(const hdf5::File& file, const std::string& dataset, const std::string& name);

/// A dataset that is read whole when it is opened; none unless it holds plain numbers.
std::optional<NumberArray> hdf5_array(const hdf5::File& file, const std::string& dataset,
                                      const std::string& name);

/// The numbers at one index of a list of lists.
Records hdf5_ragged_records(const hdf5::File& file, const std::string& dataset, std::uint64_t index,
                            const std::string& name);

/// The names of a compound's members; none for any other type.
std::vector<std::string> hdf5_members(const hdf5::File& file, const std::string& dataset);

}  // namespace snn
