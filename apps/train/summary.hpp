// The mean and the spread of several runs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "train/grid.hpp"
#include "train/run.hpp"

namespace snn::app {

struct SeedResult {
  std::uint64_t seed = 0;
  std::filesystem::path folder{};
  std::optional<RunResult> result{};  ///< Absent if it diverged.
};

struct SettingResult {
  Setting setting;
  std::vector<SeedResult> runs{};
};

/// Throws InputError if the folder has a runs.csv or a summary.csv that no series wrote.
void require_own_summary(const std::filesystem::path& folder);
/// Writes runs.csv and summary.csv.
void write_summary(const std::filesystem::path& folder, const std::vector<SettingResult>& results);
void discard_summary(const std::filesystem::path& folder);
void print_summary(const std::vector<SettingResult>& results, bool json);

}  // namespace snn::app
