#pragma once

#include <filesystem>
#include <vector>

#include "datasets/listing/entry.hpp"

namespace snn {

/// Reads a list of samples with their labels, targets or values, whose files are in `folder`.
std::vector<Entry> read_sample_list(const std::filesystem::path& list,
                                    const std::filesystem::path& folder);

}  // namespace snn
