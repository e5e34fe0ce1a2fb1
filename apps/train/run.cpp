#include "train/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "common/events.hpp"
#include "common/format.hpp"
#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/review.hpp"
#include "snn/simulator.hpp"
#include "snn/start.hpp"
#include "train/epochs.hpp"
#include "train/folder_lock.hpp"
#include "train/html_report.hpp"
#include "train/report.hpp"
#include "train/resume.hpp"
#include "train/run_files.hpp"
#include "train/run_folder.hpp"
#include "train/together.hpp"

namespace snn::app {

namespace fs = std::filesystem;

namespace {

/// Warns if recomputation, which keeps a state for every chunk, would cost memory on the device.
Device choose_device(const TrainOptions& options, const Config& config, const Ranks& ranks) {
  Device device = open_device(options.device, ranks);
  Config plain = config;
  plain.training.recompute_steps = 0;
  if (config.training.recompute_steps > 0 &&
      training_bytes(config, device, ranks) > training_bytes(plain, device, ranks)) {
    print_note(
        fmt::format("Warning: recompute_steps of {} needs more memory than none.\n  Compare other "
                    "values with --dry-run, or remove it.",
                    config.training.recompute_steps));
  }
  return device;
}

std::shared_ptr<Dataset> read_data(const Config& config, const LoadOptions& loading,
                                   const Device& device, const Ranks& ranks) {
  std::shared_ptr<Dataset> data;
  const auto load = [&] {
    if (data) return;
    const Shape output = summarize(config.network).back().shape;
    data =
        std::make_shared<Dataset>(load_dataset(config.data, config.network.input, output, loading));
  };
  // Rank 0 reads the files into the cache, which the others then only map.
  if (config.data.cache && !config.data.generate) on_first(ranks, load);
  on_each(ranks, load);
  for (const std::string& warning : data->warnings) print_note("Warning: " + warning);
  if (data->events.read > 0) print_note(describe(data->events));
  print_note(fmt::format("{}{} on {}", describe_splits(*data),
                         data->from_cache ? ", from the cache," : "", device.name()));
  return data;
}

void describe_ranks(const Trainer& trainer, const TrainingSpec& training, const Ranks& ranks) {
  if (trainer.transport().empty()) return;
  print_note(fmt::format("A batch of {} on {}; gradients go through {}.", training.batch,
                         format_count(ranks.size(), "rank"), trainer.transport()));
  if (std::int64_t{ranks.size()} * training.micro_batches > training.batch) {
    print_note(
        "Warning: some ranks get no samples. training.batch is that of all ranks together; raise "
        "it.");
  }
}

/// Continues from `stored`, if there is one. The host's copies of it and, on one rank, of the data
/// are freed on return, but for the samples of the report.
Trainer make_trainer(const TrainOptions& options, const Config& config, const Device& device,
                     const Ranks& ranks, std::optional<Checkpoint> stored = {},
                     ReportSamples* kept = nullptr) {
  check_memory(config, device, ranks);
  std::optional<Model> earlier;
  if (stored) {
    earlier = stored->model();
  } else if (!options.start_from.empty()) {
    auto [model, notes] = import_for(options.start_from, config.network.input, options.import);
    for (const std::string& note : notes) print_note(note);
    earlier = std::move(model);
  }
  const std::shared_ptr<Dataset> data = read_data(
      config, {.model = earlier ? &*earlier : nullptr, .new_classes = !stored}, device, ranks);
  if (stored) check_training_set(*stored, data->train.size());
  Trainer trainer(config, data, device, ranks);
  describe_ranks(trainer, config.training, ranks);
  if (stored) {
    trainer.restore(*stored);
    print_note(fmt::format("Resuming after {}.", position_of(*stored)));
  } else if (!options.start_from.empty()) {
    print_note(trainer.start_from(*earlier, options.start_from.string()));
  }
  if (kept != nullptr && ranks.rank() == 0)
    *kept = take_report_samples(*data, ranks.size() > 1 ? Taking::copy : Taking::move);
  return trainer;
}

/// Takes the folder's lock on rank 0, and reads the checkpoint that the run is to continue, if any.
std::optional<Checkpoint> open_folder(const TrainOptions& options, const fs::path& folder,
                                      const Config& config, const Ranks& ranks,
                                      std::optional<FolderLock>& lock) {
  bool continues = false;
  on_first(ranks, [&] {
    if (options.resume) require_resumable(folder);
    lock.emplace(folder);
    if (options.overwrite) require_own_files(folder);
    if (!options.resume && !options.overwrite) require_no_run(folder);
    continues = options.resume && holds_a_run(folder);
    if (options.resume && !continues && fs::exists(folder / "runs.csv")) {
      throw InputError(fmt::format("{} holds a series of runs\n  Repeat its --seeds and --grid.",
                                   folder.string()));
    }
  });
  if (!on_any(ranks, continues)) {
    if (options.resume)
      print_note(fmt::format("{} has no checkpoint yet, so the run starts.", folder.string()));
    return std::nullopt;
  }
  std::optional<Checkpoint> stored;
  on_each(ranks, [&] { stored = load_for_resume(folder, config); });
  on_first(ranks, [&] { follow_checkpoint(folder, *stored); });
  return stored;
}

RunResult finished_run(const TrainOptions& options, const fs::path& folder, const Config& config,
                       const Ranks& ranks, const Checkpoint& stored) {
  RunResult result{stored.history, stored.best_epoch()};
  on_first(ranks, [&] {
    restore_html_report(folder, config, result.history, result.best_epoch, options.device);
  });
  print_note(fmt::format("Nothing to resume: {} has done {}. Raise --epochs to train further.",
                         folder.string(), format_count(std::ssize(stored.history), "epoch")));
  return result;
}

void print_ending(const Trainer& trainer, int epochs, const fs::path& folder) {
  const std::vector<EpochResult>& history = trainer.history();
  const int best = trainer.best_epoch();
  if (std::ssize(history) < epochs) {
    print_note(
        fmt::format("Stopped early: no better validation result for {}. To go on, --resume with a "
                    "larger training.patience.",
                    format_count(std::ssize(history) - best, "epoch")));
  }
  print_note(fmt::format("Best epoch {}: {}", best, format_scores(history[best - 1])));
  print_note(fmt::format("Results are in {}", folder.string()));
}

}  // namespace

Config read_config(const TrainOptions& options) {
  ConfigOverrides overrides = options.overrides;
  if (!options.start_from.empty()) {
    overrides.network = [&](const InputSpec& input) {
      return starting_network(options.start_from, input, options.import);
    };
  } else if (options.resume) {
    overrides.network = [&](const InputSpec&) -> NetworkSpec {
      throw InputError(
          fmt::format("{}: it has no layers\n  Resume from the config.yaml in the results folder.",
                      options.config.string()));
    };
  }
  Config config = load_config(options.config, overrides);
  if (!options.start_from.empty())
    keep_preprocessing(config,
                       import_for(options.start_from, config.network.input, options.import).model);
  config.training.epochs = options.epochs.value_or(config.training.epochs);
  config.training.seed = options.seed.value_or(config.training.seed);
  return config;
}

fs::path results_folder(const TrainOptions& options, const Config& config) {
  if (!options.out.empty()) return options.out;
  return config.out.empty() ? "runs" / options.config.stem() : config.out;
}

RunResult train(const TrainOptions& options, Config config, const Ranks& ranks,
                const std::string& name) {
  const fs::path folder = results_folder(options, config);
  config.out = fs::absolute(folder).lexically_normal();
  const int epochs = config.training.epochs;
  std::optional<FolderLock> lock;
  std::optional<Checkpoint> stored = open_folder(options, folder, config, ranks, lock);
  if (stored && std::ssize(stored->history) >= epochs)
    return finished_run(options, folder, config, ranks, *stored);

  const std::string resumed_from = stored ? position_of(*stored) : "";
  const Device device = choose_device(options, config, ranks);
  ReportSamples samples;
  Trainer trainer = make_trainer(options, config, device, ranks, std::move(stored), &samples);
  if (lock) lock->keep();
  RunFolder run(folder, options.save_every_s.value_or(60), resumed_from);
  const auto report = [&](const ReportSamples& scored) {
    if (run.saved().empty() || trainer.history().empty()) return;
    write_html_report(folder, epochs, trainer.history(), trainer.best_epoch(), scored, device);
  };
  const auto rescue = [&] {
    try {
      run.rescue();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to tell.
    }
    if (!run.saved().empty()) print_note(fmt::format("last.h5 holds {}.", run.saved()));
    report(samples);
  };

  const bool done = trainer.out_of_patience() ||
                    run_epochs(trainer, run, config, ranks, options.json, name, rescue);
  on_first(ranks, [&] { report(done ? samples : ReportSamples{}); });  // Scoring takes time.
  if (!done) {
    const std::string saved = ranks.gather(run.saved())[0];
    if (saved.empty()) {
      throw Error(fmt::format("interrupted in the first epoch; the earlier run in {} is kept.",
                              folder.string()));
    }
    throw Error(
        fmt::format("interrupted; saved after {} of {}\n  Continue with --resume.", saved, epochs));
  }
  print_ending(trainer, epochs, folder);
  return {trainer.history(), trainer.best_epoch()};
}

void dry_run(const TrainOptions& options, const Config& config, const Ranks& ranks) {
  const Device device = choose_device(options, config, ranks);
  print_plan(config, device, ranks, options.json);
  try {
    check_memory(config, device, ranks);
  } catch (const DeviceError& error) {
    print_note(fmt::format("Warning: {}", error.what()));
  }
}

void benchmark(const TrainOptions& options, const Config& config, const Ranks& ranks) {
  const Device device = choose_device(options, config, ranks);
  Trainer trainer = make_trainer(options, config, device, ranks);
  print_benchmark(trainer.benchmark(), device.name());
  for (const std::string& warning : trainer.warnings()) print_note("Warning: " + warning);
}

}  // namespace snn::app
