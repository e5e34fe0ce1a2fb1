// metrics.csv in the results folder.
#pragma once

#include <filesystem>
#include <span>

#include "snn/checkpoint.hpp"

namespace snn {

/// Whether the file starts as write_metrics() starts it.
bool is_metrics_file(const std::filesystem::path& path);
/// Replaces the CSV file with a header and a row for each epoch of `history`, which is not empty.
void write_metrics(const std::filesystem::path& path, std::span<const EpochResult> history);
void append_metrics(const std::filesystem::path& path, const EpochResult& epoch);

}  // namespace snn
