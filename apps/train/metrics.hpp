// An epoch's results under the names that JSON and metrics.csv share.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "snn/checkpoint.hpp"

namespace snn::app {

struct Metric {
  std::string_view name;
  std::optional<double> value;
};

/// Everything but the epoch's number and the values by layer.
std::array<Metric, 8> scalar_metrics(const EpochResult& epoch);

/// Whether the file starts as write_metrics() starts it.
bool is_metrics_file(const std::filesystem::path& path);
/// Replaces the CSV file with a header and a row for each epoch of `history`, which is not empty.
void write_metrics(const std::filesystem::path& path, std::span<const EpochResult> history);
void append_metrics(const std::filesystem::path& path, const EpochResult& epoch);

}  // namespace snn::app
