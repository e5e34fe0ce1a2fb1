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

/// Writes runs.csv and summary.csv.
void write_summary(const std::filesystem::path& folder, const std::vector<SettingResult>& results);
void discard_summary(const std::filesystem::path& folder);
void print_summary(const std::vector<SettingResult>& results, bool json);

}  // namespace snn::app
