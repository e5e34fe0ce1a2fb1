// snn-train: see docs/commands.md.
#include <fmt/format.h>

#include <chrono>
#include <filesystem>
#include <optional>
#include <utility>

#include "common/events.hpp"
#include "common/format.hpp"
#include "common/options.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"
#include "snn/simulator.hpp"
#include "snn/trainer.hpp"
#include "train/activity.hpp"
#include "train/html_report.hpp"
#include "train/interrupt.hpp"
#include "train/progress.hpp"
#include "train/report.hpp"
#include "train/resume.hpp"
#include "train/run_folder.hpp"
#include "train/start_from.hpp"

namespace snn::app {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

Config read_config(const TrainOptions& options) {
  ConfigOverrides overrides = options.overrides;
  if (!options.start_from.empty())
    overrides.network = [&](const InputSpec& input) { return starting_network(options, input); };
  if (options.resume) {
    overrides.network = [&](const InputSpec&) -> NetworkSpec {
      throw InputError(
          fmt::format("{}: it has no layers\n  Resume from the config.yaml in the results folder.",
                      options.config.string()));
    };
  }
  Config config = load_config(options.config, overrides);
  config.training.epochs = options.epochs.value_or(config.training.epochs);
  config.training.seed = options.seed.value_or(config.training.seed);
  return config;
}

fs::path results_folder(const TrainOptions& options, const Config& config) {
  if (!options.out.empty()) return options.out;
  return config.out.empty() ? "runs" / options.config.stem() : config.out;
}

/// Warns if recomputation, which keeps a state for every chunk, would cost memory on the device.
Device choose_device(const TrainOptions& options, const Config& config) {
  Device device = open_device(options.device);
  Config plain = config;
  plain.training.recompute_steps = 0;
  if (config.training.recompute_steps > 0 &&
      training_bytes(config, device) > training_bytes(plain, device)) {
    print_note(
        fmt::format("Warning: recompute_steps of {} needs more memory than none.\n  Compare other "
                    "values with --dry-run, or remove it.",
                    config.training.recompute_steps));
  }
  return device;
}

Dataset read_data(const Config& config, const Device& device) {
  const Shape output = summarize(config.network).back().shape;
  Dataset data = load_dataset(config.data, config.network.input, output);
  for (const std::string& warning : data.warnings) print_note("Warning: " + warning);
  if (data.events.read > 0) print_note(describe(data.events));
  print_note(fmt::format("{}{} on {}", describe_splits(data),
                         data.from_cache ? ", from the cache," : "", device.name()));
  return data;
}

/// Continues from `stored`, if there is one. The host's copies of it and of the data are freed on
/// return, but for the samples of the report; the trainer has its own.
Trainer make_trainer(const TrainOptions& options, const Config& config, const Device& device,
                     std::optional<Checkpoint> stored = {}, ReportSamples* kept = nullptr) {
  Dataset data = read_data(config, device);
  if (config.training.patience > 0 && data.validation.empty()) {
    throw InputError(
        "training.patience needs validation samples.\n  Give some, or set a validation_fraction.");
  }
  if (stored)
    require_same_classes(results_folder(options, config) / "last.h5", stored->classes,
                         data.classes);
  Trainer trainer(config, data, device);
  if (stored) {
    trainer.restore(*stored);
    print_note(fmt::format("Resuming after epoch {}.", stored->history.size()));
  } else if (!options.start_from.empty()) {
    start_from(options, trainer);
  }
  if (kept != nullptr) *kept = take_report_samples(std::move(data));
  return trainer;
}

EpochResult run_epoch(Trainer& trainer, RunFolder& run, ProgressBar& bar, int epoch) {
  try {
    return trainer.run_epoch(
        [&](std::size_t done, std::size_t total) { bar.update(epoch, done, total); });
  } catch (const Error&) {
    bar.clear();
    run.rescue();
    if (run.saved_epoch() > 0)
      print_note(fmt::format("last.h5 holds epoch {}.", run.saved_epoch()));
    throw;
  }
}

void run_epochs(Trainer& trainer, RunFolder& run, const Config& config, bool json) {
  const int epochs = config.training.epochs;
  // A run of very many epochs gets a readable line each second, rather than one for each.
  const bool every_line = json || epochs <= 200;
  Clock::time_point next_line;
  int epoch = static_cast<int>(trainer.history().size());
  ProgressBar bar(epoch, epochs);
  defer_interrupts();
  ActivityWatch watch(config.network);
  const auto is_done = [&] { return epoch == epochs || trainer.out_of_patience(); };
  // A signal may come at any time, during a long save above all, so each use reads the flag anew.
  const auto is_last = [&] { return is_done() || interrupted(); };
  do {
    const EpochResult result = run_epoch(trainer, run, bar, ++epoch);
    run.record(trainer, is_last());
    if (every_line || is_last() || Clock::now() >= next_line) {
      bar.clear();
      print_epoch(result, epochs, json);
      next_line = Clock::now() + std::chrono::seconds(1);
    }
    for (const std::string& warning :
         watch.check(result.firing_rates, fmt::format("epoch {}", epoch))) {
      bar.clear();
      print_note(warning);
    }
  } while (!is_last());
  run.finish(trainer);
  if (!is_done()) {
    throw Error(fmt::format("interrupted; saved after epoch {} of {}\n  Continue with --resume.",
                            epoch, epochs));
  }
}

void train(const TrainOptions& options, Config config) {
  const fs::path folder = results_folder(options, config);
  config.out = fs::absolute(folder).lexically_normal();
  const int epochs = config.training.epochs;

  std::optional<Checkpoint> stored;
  if (options.resume) {
    stored = load_for_resume(folder, config);
    const auto done = std::ssize(stored->history);
    if (done >= epochs) {
      // A kill between the last checkpoint and its row would have left the table short.
      const MetricsFile rebuilt(folder / "metrics.csv", stored->history);
      restore_html_report(folder, config, stored->history, options.device);
      print_note(fmt::format("Nothing to resume: {} has done {}. Raise --epochs to train further.",
                             folder.string(), format_count(done, "epoch")));
      return;
    }
  } else if (!options.overwrite) {
    require_no_run(folder);
  }

  const Device device = choose_device(options, config);
  ReportSamples samples;
  Trainer trainer = make_trainer(options, config, device, std::move(stored), &samples);
  const auto report = [&] {
    write_html_report(folder, epochs, trainer.history(), trainer.best_epoch(), samples, device);
  };
  if (trainer.out_of_patience()) {
    const MetricsFile rebuilt(folder / "metrics.csv", trainer.history());
  } else {
    RunFolder run(folder, config);
    try {
      run_epochs(trainer, run, config, options.json);
    } catch (const Error&) {
      if (run.saved_epoch() > 0) report();
      throw;
    }
  }
  report();
  if (std::ssize(trainer.history()) < epochs) {
    print_note(
        fmt::format("Stopped early: no better validation result for {}. To go on, --resume with a "
                    "larger training.patience.",
                    format_count(std::ssize(trainer.history()) - trainer.best_epoch(), "epoch")));
  }
  if (const int best = trainer.best_epoch(); best > 0) {
    print_note(fmt::format("Best epoch {}: {}", best, format_scores(trainer.history()[best - 1])));
  }
  print_note(fmt::format("Results are in {}", folder.string()));
}

void run(const TrainOptions& options) {
  const Config config = read_config(options);
  for (const std::string& warning : review_config(config)) print_note("Warning: " + warning);
  if (options.dry_run) {
    print_plan(config, choose_device(options, config), options.json);
  } else if (options.benchmark) {
    const Device device = choose_device(options, config);
    const BenchmarkResult result = make_trainer(options, config, device).benchmark();
    print_benchmark(result, device.name());
    for (const std::string& warning :
         ActivityWatch(config.network).check(result.firing_rates, "the timed steps")) {
      print_note(warning);
    }
  } else {
    train(options, config);
  }
}

}  // namespace
}  // namespace snn::app

int main(int argc, char** argv) {
  return snn::app::run_program("snn-train", [&] {
    if (const auto options = snn::app::parse_train_options(argc, argv)) snn::app::run(*options);
  });
}
