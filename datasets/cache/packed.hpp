// A loaded data set as one file, whose spikes are used where they lie.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "snn/dataset.hpp"

namespace snn {

/// Nearly all of the file's size.
std::uint64_t packed_bytes(const Dataset& dataset);
void write_packed(const std::filesystem::path& path, const Dataset& dataset);

/// Empty if the file is absent, damaged or of another version.
std::optional<Dataset> read_packed(const std::filesystem::path& path);
/// The same for a file's bytes, which are aligned to 8 and live as long as `owner`.
std::optional<Dataset> view_packed(std::span<char> bytes, const std::shared_ptr<void>& owner);

}  // namespace snn
