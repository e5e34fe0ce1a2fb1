#include "train/series.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <set>

#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"
#include "train/folder_lock.hpp"
#include "train/interrupt.hpp"
#include "train/resume.hpp"
#include "train/run_folder.hpp"
#include "train/summary.hpp"
#include "train/together.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

TrainOptions options_for(TrainOptions options, const Setting& setting) {
  for (const Choice& choice : setting.choices)
    options.overrides.set.push_back(choice.key + "=" + choice.value);
  return options;
}

/// Reads every config before anything trains, so that a mistake in the last shows at once.
std::vector<SettingResult> plan_series(const TrainOptions& options, std::vector<Config>& configs) {
  std::vector<SettingResult> series;
  std::map<std::string, std::string> seen;
  std::set<std::string> warnings;
  for (const Setting& setting : settings_of(options.grid)) {
    Config& config = configs.emplace_back(read_config(options_for(options, setting)));
    for (const std::string& warning : review_config(config)) {
      if (warnings.insert(warning).second) print_note("Warning: " + warning);
    }
    SettingResult& planned = series.emplace_back(SettingResult{setting});
    for (const std::uint64_t seed :
         seeds_of(options.seeds.empty() ? "1" : options.seeds, config.training.seed)) {
      planned.runs.push_back({seed, setting.folder / fmt::format("seed-{}", seed)});
    }
    config.training.seed = planned.runs[0].seed;
    if (const auto [other, is_new] = seen.emplace(to_yaml(config), setting.folder); !is_new) {
      throw InputError(fmt::format(
          "--grid: {} and {} are the same run\n  A value is repeated, has no effect, or "
          "is replaced by a flag such as --epochs.",
          other->second, setting.folder.string()));
    }
  }
  return series;
}

/// Returns nothing if it diverges, which in a grid is a result like any other.
std::optional<RunResult> train_one(TrainOptions options, Config config, const Ranks& ranks,
                                   const fs::path& folder, const SeedResult& run) {
  options.out = folder / run.folder;
  config.training.seed = run.seed;
  std::error_code ignored;
  options.resume = options.resume && on_any(ranks, fs::exists(options.out, ignored));
  try {
    return train(options, config, ranks, run.folder.string());
  } catch (const DivergenceError& error) {
    print_note(fmt::format("{}: {}", run.folder.string(), error.what()));
    return std::nullopt;
  }
}

}  // namespace

void run_series(const TrainOptions& options, const Ranks& ranks) {
  std::vector<Config> configs;
  std::vector<SettingResult> series = plan_series(options, configs);
  if (options.dry_run) {
    for (std::size_t i = 0; i < series.size(); ++i) {
      for (const SeedResult& run : series[i].runs) print_note(run.folder.string());
      dry_run(options, configs[i], ranks);
    }
    return;
  }

  const fs::path folder = results_folder(options, configs[0]);
  std::optional<FolderLock> lock;
  on_first(ranks, [&] {
    if (options.resume) require_resumable(folder);
    lock.emplace(folder);
    if (options.resume || options.overwrite) return;
    for (const SettingResult& setting : series) {
      for (const SeedResult& run : setting.runs) require_no_run(folder / run.folder);
    }
  });

  const std::size_t total = series.size() * series[0].runs.size();
  std::size_t started = 0;
  std::int64_t diverged = 0;
  for (std::size_t i = 0; i < series.size(); ++i) {
    for (SeedResult& run : series[i].runs) {
      if (on_any(ranks, interrupted())) {
        throw Error(fmt::format("interrupted after run {} of {}\n  Continue with --resume.",
                                started, total));
      }
      print_note(fmt::format("Run {} of {}: {}", ++started, total, run.folder.string()));
      run.result = train_one(options, configs[i], ranks, folder, run);
      diverged += run.result ? 0 : 1;
    }
  }
  on_first(ranks, [&] { write_summary(folder, series); });
  print_summary(series, options.json);
  print_note(fmt::format("summary.csv and runs.csv are in {}", folder.string()));
  if (diverged > 0)
    throw Error(fmt::format("{} of {} diverged", format_count(diverged, "run"), total));
}

}  // namespace snn::app
