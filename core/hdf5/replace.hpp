// Ranvier's HDF5 files replace only files of their own format.
#pragma once

#include <filesystem>
#include <string_view>

namespace snn::hdf5 {

/// Throws InputError if `path` is a file, is not empty, and its attribute "format" is not
/// "ranvier-KIND". A damaged file counts as one of that format if its first bytes name it.
void require_replaceable(const std::filesystem::path& path, std::string_view kind);

}  // namespace snn::hdf5
