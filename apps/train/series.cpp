#include "train/series.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <set>

#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"
#include "snn/simulator.hpp"
#include "train/folder_lock.hpp"
#include "train/interrupt.hpp"
#include "train/resume.hpp"
#include "train/run_files.hpp"
#include "train/summary.hpp"
#include "train/together.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;

Config config_for(TrainOptions options, const Setting& setting) {
  for (const Choice& choice : setting.choices)
    options.overrides.set.push_back(choice.key + "=" + choice.value);
  try {
    return read_config(options);
  } catch (const InputError& error) {
    std::string message = error.what();
    for (const Choice& choice : setting.choices) {
      if (message.starts_with("--set " + choice.key + "=")) message.replace(0, 5, "--grid");
    }
    throw InputError(message);
  }
}

/// Reads every config before anything trains, so that a mistake in the last shows at once.
std::vector<SettingResult> plan_series(const TrainOptions& options, std::vector<Config>& configs) {
  std::vector<SettingResult> series;
  std::map<std::string, std::string> seen;
  std::set<std::string> warnings;
  if (options.seed && options.seeds.find_first_of(",-") != std::string::npos)
    throw InputError(
        "--seeds lists its seeds, so --seed has no effect. Give a count, or leave --seed out.");
  for (const Setting& setting : settings_of(options.grid)) {
    Config& config = configs.emplace_back(config_for(options, setting));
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

/// The same for memory and data, whose loading the cache then saves the runs.
void check_needs(const TrainOptions& options, const std::vector<SettingResult>& series,
                 const std::vector<Config>& configs, const Ranks& ranks) {
  const Device device = ranks.device(options.device);
  std::set<std::string> loaded;
  for (std::size_t i = 0; i < configs.size(); ++i) {
    const Config& config = configs[i];
    const Shape output = summarize(config.network).back().shape;
    Config source = configs[0];
    source.network.input = config.network.input;
    source.data = config.data;
    const bool is_new = loaded.insert(to_yaml(source) + std::to_string(output.size())).second;
    try {
      check_memory(config, device, ranks);
      // The first run loads its data before it trains anyway.
      if (i > 0 && is_new)
        on_first(ranks, [&] { load_dataset(config.data, config.network.input, output); });
    } catch (const Error&) {
      if (configs.size() > 1) print_note(fmt::format("For {}:", series[i].setting.folder.string()));
      throw;
    }
  }
}

void require_no_series(const fs::path& folder, const std::vector<SettingResult>& series) {
  for (const SettingResult& setting : series) {
    for (const SeedResult& run : setting.runs) require_no_run(folder / run.folder);
  }
  for (const char* name : {"runs.csv", "summary.csv"}) {
    if (!fs::exists(folder / name)) continue;
    throw InputError(
        fmt::format("{} already holds a series ({})\n  To extend it, list its values and the "
                    "new ones, with --resume. Or choose another --out.",
                    folder.string(), name));
  }
}

void require_own_runs(const fs::path& folder, const std::vector<SettingResult>& series) {
  for (const SettingResult& setting : series) {
    for (const SeedResult& run : setting.runs) require_own_files(folder / run.folder);
  }
}

/// Warns of what would make the summary misleading.
void review_series(const fs::path& folder, const std::vector<SettingResult>& series,
                   const std::vector<Config>& configs) {
  std::set<fs::path> summed;
  bool validated = false;
  for (std::size_t i = 0; i < series.size(); ++i) {
    for (const SeedResult& run : series[i].runs) {
      summed.insert(folder / run.folder);
      if (!run.result) continue;
      const std::vector<EpochResult>& history = run.result->history;
      validated = validated || history.back().validation.loss;
      if (std::ssize(history) <= configs[i].training.epochs) continue;
      print_note(fmt::format(
          "Warning: {} has {} epochs, not {}. Raise --epochs to compare like with like.",
          run.folder.string(), history.size(), configs[i].training.epochs));
    }
  }
  if (series.size() > 1 && !validated)
    print_note(
        "Warning: there is no validation split, and choosing a setting by its test score biases "
        "that score. Set data.validation_fraction.");
  std::int64_t others = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    const fs::path run = file->path().parent_path();
    others += file->path().filename() == "last.h5" &&
                      run.filename().string().starts_with("seed-") && !summed.contains(run)
                  ? 1
                  : 0;
  }
  if (others > 0) {
    print_note(
        fmt::format("Warning: the summary leaves out {} in {}. To add them, list all values and "
                    "seeds, with --resume.",
                    format_count(others, "earlier run"), folder.string()));
  }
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
    require_own_summary(folder);
    if (options.overwrite) require_own_runs(folder, series);
    if (!options.resume && !options.overwrite) require_no_series(folder, series);
  });
  check_needs(options, series, configs, ranks);
  if (options.overwrite) on_first(ranks, [&] { discard_summary(folder); });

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
  if (ranks.rank() == 0) review_series(folder, series, configs);
  print_note(fmt::format("summary.csv and runs.csv are in {}", folder.string()));
  if (diverged > 0)
    throw Error(fmt::format("{} of {} diverged", format_count(diverged, "run"), total));
}

}  // namespace snn::app
