#pragma once

#include <filesystem>
#include <string_view>

namespace snn::app {

/// Writes NAME.partial and renames it, so that a kill or a full disk leaves the older file.
void write_whole_file(const std::filesystem::path& path, std::string_view text);

}  // namespace snn::app
