// Data sets with a folder for each class.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "datasets/listing/layout.hpp"

namespace snn {

/// In order of folder and file name. An archive may stand for a class's folder. Adds a warning if
/// it passes over anything but hidden and system files.
std::vector<Entry> list_class_folders(const std::filesystem::path& root, Explorer& explorer,
                                      std::vector<std::string>& warnings);

}  // namespace snn
