// Strings and lists of variable length. HDF5 keeps their bytes in "global heap collections", which
// no checksum covers, and its own reader of those crashes or hangs on damaged ones. So we take only
// the references from HDF5, and follow them ourselves. The layout is that of the HDF5 File Format
// Specification, section III.E.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snn::hdf5 {

/// Calls H5Dread or H5Aread with this memory type and buffer, and says whether that succeeded.
using ReadElements = std::function<bool(std::int64_t memory_type, void* buffer)>;

/// The bytes of `count` elements of a dataset or attribute whose `type` is a string or a list of
/// variable length. Numbers stay in the file's type. Returns nothing if the file is damaged. The
/// caller holds the lock.
std::optional<std::vector<std::string>> read_variable_length(std::int64_t object, std::int64_t type,
                                                             std::size_t count,
                                                             const ReadElements& read);

/// The objects of a collection by index, or nothing if it is damaged. `length_bytes` is the width
/// of the file's sizes.
std::optional<std::map<std::uint64_t, std::string_view>> parse_heap_collection(
    std::string_view bytes, std::size_t length_bytes);

}  // namespace snn::hdf5
