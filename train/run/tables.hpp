// The CSV files: a run's metrics.csv, and the summaries of a series.
#pragma once

#include <array>
#include <filesystem>
#include <span>
#include <vector>

#include "snn/series.hpp"

namespace snn {

[[noreturn]] void refuse_to_replace(const std::filesystem::path& path);
void append_to_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws InputError if the file exists, and its first line lacks the columns that a run writes.
void require_own_metrics(const std::filesystem::path& path);
/// Replaces the CSV file with a header and a row for each epoch of `history`, which is not empty.
void write_metrics(const std::filesystem::path& path, std::span<const EpochResult> history);
void append_metrics(const std::filesystem::path& path, const EpochResult& epoch);

constexpr std::array<const char*, 3> summary_files{"runs.csv", "summary.csv", "group_summary.csv"};
constexpr std::string_view leave_out_key = "data.leave_out";

/// Throws InputError if the folder has one of those files, and no series wrote it.
void require_own_summary(const std::filesystem::path& folder);
void write_summary(const std::filesystem::path& folder, const std::vector<GridSetting>& series);

}  // namespace snn
