// runs.csv and summary.csv in the folder of a series.
#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "snn/series.hpp"

namespace snn {

constexpr std::array<const char*, 2> summary_files{"runs.csv", "summary.csv"};

/// Throws InputError if the folder has one of those files, and no series wrote it.
void require_own_summary(const std::filesystem::path& folder);
void write_summary(const std::filesystem::path& folder, const std::vector<GridSetting>& series);

}  // namespace snn
