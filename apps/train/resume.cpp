#include "train/resume.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <vector>

#include "common/program.hpp"
#include "snn/error.hpp"

namespace snn::app {
namespace {

using Lines = std::vector<std::string>;

/// Each value of to_yaml()'s block layout under its full key, as in "layers[1].neurons: 10".
Lines qualified_lines(const std::string& yaml) {
  struct Level {
    std::size_t indent;
    std::string path;
    int items = 0;
  };
  std::vector<Level> open{{0, ""}};
  Lines lines;
  std::istringstream text(yaml);
  for (std::string line; std::getline(text, line);) {
    const std::size_t indent = line.find_first_not_of(' ');
    const std::size_t key = line.find_first_not_of(" -");
    if (key == std::string::npos) continue;
    while (open.back().indent > indent) open.pop_back();
    if (key > indent) {
      const int item = open.back().items++;
      open.push_back({key, fmt::format("{}[{}]", open.back().path, item)});
    }
    const std::string& parent = open.back().path;
    std::string entry = fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", line.substr(key));
    if (entry.ends_with(':')) {
      entry.pop_back();
      open.push_back({key + 1, entry});
    } else {
      lines.push_back(entry);
    }
  }
  return lines;
}

/// The config, sorted, without what may change between the parts of a run.
Lines fixed_lines(Config config) {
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
  Lines lines = qualified_lines(to_yaml(config));
  std::ranges::sort(lines);
  return lines;
}

/// The first few lines of `lines` that `other` lacks, each after `mark`.
std::string lines_lacking(const Lines& lines, const Lines& other, std::string_view mark) {
  constexpr int most = 10;
  std::string text;
  int count = 0;
  for (const std::string& line : lines) {
    if (std::ranges::binary_search(other, line)) continue;
    if (++count <= most) text += fmt::format("\n  {} {}", mark, line);
  }
  if (count > most) text += fmt::format("\n  {} and {} more", mark, count - most);
  return text;
}

void require_same_run(const std::filesystem::path& path, const Config& stored, const Config& now) {
  const Lines before = fixed_lines(stored);
  const Lines after = fixed_lines(now);
  if (before == after) return;
  const std::string differences =
      lines_lacking(before, after, "stored:") + lines_lacking(after, before, "now:   ");
  throw InputError(fmt::format(
      "cannot resume: {} was trained with another config{}\n"
      "  Repeat its settings (see config.yaml beside it), or remove its folder to train it anew.\n"
      "  To change them and keep the weights, give it to --start-from, with another --out.",
      path.string(), differences));
}

Checkpoint load_last(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / "last.h5";
  std::error_code ignored;
  const std::string advice =
      std::filesystem::exists(folder / "best.h5", ignored)
          ? "To go on from the best epoch, copy best.h5 over last.h5."
          : "Name the run's folder with --out, or start a new run in another.";
  if (!std::filesystem::exists(path, ignored))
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

void require_resumable(const std::filesystem::path& folder) {
  if (std::error_code ignored; std::filesystem::exists(folder, ignored)) return;
  throw InputError(
      fmt::format("nothing to resume: {} does not exist\n"
                  "  Name the run's folder with --out, or start it without --resume.",
                  folder.string()));
}

void check_training_set(const Checkpoint& stored, std::size_t samples) {
  const std::int64_t batch = stored.config.training.batch;
  const std::int64_t steps = (static_cast<std::int64_t>(samples) + batch - 1) / batch;
  if (stored.partial || stored.step == steps * std::ssize(stored.history)) return;
  print_note(fmt::format(
      "Warning: the training set has changed: an epoch now has {} steps, and had {} on average.",
      steps, stored.step / std::max<std::int64_t>(std::ssize(stored.history), 1)));
}

Checkpoint load_for_resume(const std::filesystem::path& folder, const Config& config) {
  const std::filesystem::path path = folder / "last.h5";
  Checkpoint checkpoint = load_last(folder);
  require_same_run(path, checkpoint.config, config);
  checkpoint.config.data = config.data;  // A checkpoint does not hold every path.
  const int planned = checkpoint.config.training.epochs;
  if (config.training.schedule.type == ScheduleType::cosine && planned != config.training.epochs) {
    print_note(fmt::format("Warning: the cosine schedule was laid over {} epochs and now spans {}.",
                           planned, config.training.epochs));
  }
  return checkpoint;
}

}  // namespace snn::app
