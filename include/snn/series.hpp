// Runs with several seeds and a grid of settings. See docs/long-runs.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/run.hpp"

namespace snn {

struct GridChoice {
  std::string key;
  std::string value;  ///< YAML, as in ConfigOverrides::set.
};

struct SeedRun {
  std::uint64_t seed = 0;
  std::filesystem::path folder{};      ///< Within the folder of the series.
  std::vector<EpochResult> history{};  ///< Empty until the run has trained, and if it diverged.
  int best_epoch = 0;
};

/// One value for each key of the grid, and a run for each seed.
struct GridSetting {
  std::vector<GridChoice> choices{};
  std::filesystem::path folder{};  ///< Within the folder of the series.
  Config config{};
  std::vector<SeedRun> runs{};

  /// After run_series(): how many of the runs diverged.
  [[nodiscard]] std::int64_t diverged() const;
};

/// Reads the config with these further "key.path=value" changes.
using ConfigReader = std::function<Config(const std::vector<std::string>& set)>;

/// Every combination of the grid's "KEY=A,B,C" lists, with the last changing fastest. `seeds` is a
/// count from the config's seed on, such as "5", or a list such as "1,4,7" or "1-3".
std::vector<GridSetting> plan_series(const std::vector<std::string>& grid, const std::string& seeds,
                                     const ConfigReader& read_config);

/// Repeats each setting for each group of its data, which is then DataSpec::leave_out. `field` is
/// one of DataSpec::pattern, or "group". This loads the data, to find its groups.
std::vector<GridSetting> leave_one_group_out(const std::vector<GridSetting>& series,
                                             const std::string& field);

/// Trains the runs in turn, into folders within RunOptions::out, and writes runs.csv and
/// summary.csv there. A run that diverges is left without a history, and the others go on. If
/// `fit` is given, it is called in place of Run::fit(), such as to add callbacks.
void run_series(std::vector<GridSetting>& series, const Device& device, const RunOptions& options,
                const std::function<void(Run&, const SeedRun&)>& fit = {});

/// One score over the runs of a setting. Each member is absent if no run has that score.
struct ScoreSpread {
  std::string_view name;  ///< As in runs.csv, such as "test_accuracy".
  std::optional<double> mean{};
  std::optional<double> deviation{};  ///< The sample standard deviation, which needs two runs.
  std::optional<double> min{};
  std::optional<double> max{};
};

/// The scores of summary.csv, in its order.
std::vector<ScoreSpread> score_spreads(const GridSetting& setting);

/// A setting over all the groups that were left out. Each group counts once, with its mean score.
struct GroupSpread {
  std::vector<GridChoice> choices{};
  int groups = 0;  ///< Those that have a run which did not diverge.
  std::vector<ScoreSpread> scores{};
};

/// The rows of group_summary.csv. Empty unless the series is from leave_one_group_out().
std::vector<GroupSpread> group_spreads(const std::vector<GridSetting>& series);

}  // namespace snn
