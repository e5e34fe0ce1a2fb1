#include "train/run/resume.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "datasets/sequences/fitting.hpp"
#include "snn/error.hpp"
#include "train/data_record.hpp"
#include "train/run/run_folder.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

/// The config without what may change between the parts of a run.
Config fixed_part(Config config) {
  config.training.epochs = 1;
  config.training.patience = 0;
  config.training.initial_rate = 0;
  config.training.stream_data = false;
  config.training.recompute_steps = 0;
  config.training.micro_batches = 1;
  config.out.clear();
  config.data.path.clear();
  config.data.name.clear();
  config.data.cache = true;
  for (SplitSpec* split : {&config.data.train, &config.data.validation, &config.data.test}) {
    split->source = split->source.filename();
    for (SampleSpec& sample : split->samples) {
      sample.input = sample.input.filename();
      sample.target = sample.target.filename();
    }
  }
  return config;
}

/// The first few values that one of the two configs has, each on a line after `mark`.
std::string list_values(const std::vector<Difference>& found, std::string Difference::* side,
                        std::string_view mark) {
  constexpr int max_lines = 10;
  std::string text;
  int count = 0;
  for (const Difference& difference : found) {
    if (!(difference.*side).empty() && ++count <= max_lines)
      text += fmt::format("\n  {} {}: {}", mark, difference.key, difference.*side);
  }
  if (count > max_lines) text += fmt::format("\n  {} and {} more", mark, count - max_lines);
  return text;
}

void require_same_config(const fs::path& path, Config stored, Config now) {
  // A run that has been extended stores the epochs of pruning that it began with.
  if (!now.training.pruning.start_epoch) stored.training.pruning.start_epoch.reset();
  if (!now.training.pruning.stop_epoch) stored.training.pruning.stop_epoch.reset();
  now.network.input = with_fit_of(std::move(now.network.input), stored.network.input);
  const std::vector<Difference> found =
      differences(fixed_part(stored),
                  fixed_part(has_data_source(stored.data) ? now : without_data_source(now)));
  if (found.empty()) return;
  throw InputError(fmt::format(
      "cannot resume: {} was trained with another config{}{}\n"
      "  Repeat its settings (see config.yaml beside it), or remove its folder to train it anew.\n"
      "  To change them and keep the weights, give it to --start-from, with another --out.",
      path.string(), list_values(found, &Difference::first, "stored:"),
      list_values(found, &Difference::second, "now:   ")));
}

Checkpoint load_last(const fs::path& folder) {
  const fs::path path = folder / "last.h5";
  std::error_code ignored;
  const std::string advice =
      fs::exists(folder / "best.h5", ignored)
          ? "To go on from the best epoch, copy best.h5 over last.h5."
          : "Name the run's folder with --out, or start a new run in another.";
  if (!fs::exists(path, ignored))
    throw InputError(
        fmt::format("nothing to resume: {} does not exist\n  {}", path.string(), advice));
  try {
    return load_checkpoint(path);
  } catch (const InputError& error) {
    if (std::string_view(error.what()).find('\n') != std::string_view::npos)
      throw;  // It has advice.
    throw InputError(fmt::format("{}\n  {}", error.what(), advice));
  }
}

}  // namespace

Checkpoint load_for_resume(const Config& config, const RunOptions& options) {
  Checkpoint checkpoint = load_last(options.out);
  require_same_config(options.out / "last.h5", checkpoint.config, config);
  // A checkpoint does not hold every path.
  if (has_data_source(checkpoint.config.data)) checkpoint.config.data = config.data;
  const int planned = checkpoint.config.training.epochs;
  const bool cosine = config.training.schedule.type == ScheduleType::cosine;
  const bool spans_run = cosine || config.training.schedule.type == ScheduleType::one_cycle;
  if (spans_run && planned != config.training.epochs) {
    options.on_warning(fmt::format("the {} schedule was laid over {} epochs and now spans {}.",
                                   cosine ? "cosine" : "one_cycle", planned,
                                   config.training.epochs));
  }
  return checkpoint;
}

std::optional<Checkpoint> load_best(const fs::path& folder, const Checkpoint& last) {
  try {
    Checkpoint best = load_checkpoint(folder / "best.h5");
    const std::size_t epoch = best.history.size();
    // A kill between the two writes leaves best.h5 ahead of last.h5.
    if (best.partial || epoch == 0 || epoch > last.history.size() ||
        best.history.back() != last.history[epoch - 1])
      return std::nullopt;
    return best;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void resume_trainer(Trainer& trainer, const StoredRun& stored, const Dataset& data,
                    const RunOptions& options) {
  const Checkpoint& last = stored.last;
  const std::int64_t batch = last.config.training.batch;
  const std::int64_t steps = (std::ssize(data.train) + batch - 1) / batch;
  if (!last.partial && last.step != steps * std::ssize(last.history)) {
    options.on_warning(fmt::format(
        "the training set has changed: an epoch now has {} steps, and had {} on average.", steps,
        last.step / std::max<std::int64_t>(std::ssize(last.history), 1)));
  }
  if (!stored.best) {
    trainer.restore(last);
  } else if (const std::optional<Score> score = trainer.restore(last, *stored.best)) {
    options.on_note(fmt::format(
        "The validation set has new samples, so epoch {}, the best so far, was scored again: "
        "loss {:#.5g}{}.",
        stored.best_epoch(), score->loss.value_or(0),
        score->accuracy ? fmt::format(", accuracy {:.1f}%", 100 * *score->accuracy) : ""));
  }
  options.on_note(fmt::format("Resuming after {}.", position_of(last)));
}

}  // namespace snn
