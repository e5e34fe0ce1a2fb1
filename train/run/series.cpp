#include "snn/series.hpp"

#include <fmt/format.h>

#include <optional>
#include <set>

#include "snn/error.hpp"
#include "snn/format.hpp"
#include "snn/simulator.hpp"
#include "train/distributed/agreement.hpp"
#include "train/run/run_folder.hpp"
#include "train/run/tables.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;
using Fit = std::function<void(Run&, const SeedRun&)>;

void require_replaceable_series(const std::vector<GridSetting>& series, const RunOptions& options) {
  require_own_summary(options.out);
  if (options.resume) return;
  for (const GridSetting& setting : series) {
    for (const SeedRun& run : setting.runs)
      require_replaceable(options.out / run.folder, options.overwrite);
  }
  for (const char* name : summary_files) {
    if (options.overwrite || !fs::exists(options.out / name)) continue;
    throw InputError(
        fmt::format("{} already holds a series ({})\n  To extend it, list its values and the "
                    "new ones, with --resume. Or choose another --out.",
                    options.out.string(), name));
  }
}

/// Checks the memory and the data of every setting before anything trains, so that a mistake in the
/// last shows at once. The cache then saves the runs from loading the data again.
void check_needs(const std::vector<GridSetting>& series, const Device& device,
                 const RunOptions& options) {
  std::set<std::string> loaded;
  for (const GridSetting& setting : series) {
    const Config& config = setting.config;
    const Shape output = summarize(config.network).back().shape;
    Config source = series[0].config;
    source.network.input = config.network.input;
    source.data = config.data;
    const bool is_new = loaded.insert(to_yaml(source) + std::to_string(output.size())).second;
    try {
      check_memory(config, device, options.ranks);
      // The first run loads its data before it trains anyway.
      if (is_new && loaded.size() > 1)
        on_first(options.ranks, [&] { load_dataset(config.data, config.network.input, output); });
    } catch (const Error&) {
      if (series.size() > 1) options.on_note(fmt::format("For {}:", setting.folder.string()));
      throw;
    }
  }
}

/// Warns of what would make the summary misleading.
void review_series(const std::vector<GridSetting>& series, const RunOptions& options) {
  std::set<fs::path> summed;
  bool validated = false;
  for (const GridSetting& setting : series) {
    const int epochs = setting.config.training.epochs;
    for (const SeedRun& run : setting.runs) {
      summed.insert(options.out / run.folder);
      validated = validated || (!run.history.empty() && run.history.back().validation.loss);
      if (std::ssize(run.history) <= epochs) continue;
      options.on_warning(
          fmt::format("{} has {} epochs, not {}. Raise --epochs to compare like with like.",
                      run.folder.string(), run.history.size(), epochs));
    }
  }
  const std::size_t compared = group_spreads(series).size();
  if ((compared > 0 ? compared : series.size()) > 1 && !validated) {
    options.on_warning(
        "there is no validation split, and choosing a setting by its test score biases that "
        "score. Set data.validation_fraction.");
  }
  std::int64_t others = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(options.out, error), end; !error && file != end;
       file.increment(error)) {
    const fs::path run = file->path().parent_path();
    if (file->path().filename() == "last.h5" && run.filename().string().starts_with("seed-") &&
        !summed.contains(run))
      ++others;
  }
  if (others > 0) {
    options.on_warning(fmt::format(
        "the summary leaves out {} in {}. To add them, list all values and seeds, with --resume.",
        format_count(others, "earlier run"), options.out.string()));
  }
}

/// In a grid, divergence is a result like any other.
void train_one(SeedRun& result, Config config, const Device& device, RunOptions options,
               const Fit& fit) {
  config.training.seed = result.seed;
  options.out /= result.folder;
  std::error_code ignored;
  options.resume = options.resume && on_any(options.ranks, fs::exists(options.out, ignored));
  try {
    Run run(std::move(config), device, options);
    fit ? fit(run, result) : run.fit();
    result.history = run.history();
    result.best_epoch = run.best_epoch();
  } catch (const DivergenceError& error) {
    result.history.clear();
    options.on_note(fmt::format("{}: {}", result.folder.string(), error.what()));
  }
}

}  // namespace

void run_series(std::vector<GridSetting>& series, const Device& device, const RunOptions& options,
                const Fit& fit) {
  if (series.empty() || options.out.empty())
    throw InputError("a series needs at least one setting, and a results folder in --out.");
  const Ranks& ranks = options.ranks;
  std::optional<FolderLock> lock;
  on_first(ranks, [&] {
    lock.emplace(options);
    require_replaceable_series(series, options);
  });
  check_needs(series, device, options);
  on_first(ranks, [&] {
    if (!options.overwrite) return;
    for (const char* name : summary_files) fs::remove(options.out / name);
  });

  const std::size_t total = series.size() * series[0].runs.size();
  std::size_t started = 0;
  for (GridSetting& setting : series) {
    for (SeedRun& run : setting.runs) {
      if (on_any(ranks, options.should_stop())) {
        throw Error(fmt::format("interrupted after run {} of {}\n  Continue with --resume.",
                                started, total));
      }
      options.on_note(fmt::format("Run {} of {}: {}", ++started, total, run.folder.string()));
      train_one(run, setting.config, device, options, fit);
    }
  }
  on_first(ranks, [&] {
    write_summary(options.out, series);
    review_series(series, options);
  });
}

}  // namespace snn
