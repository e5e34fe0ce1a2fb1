#include "train/run/run_folder.hpp"

#include <fmt/format.h>

#include <fstream>
#include <system_error>

#include "snn/error.hpp"
#include "snn/files.hpp"
#include "snn/format.hpp"
#include "snn/playback.hpp"
#include "train/run/tables.hpp"
#include "train/run/tensorboard.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

/// A run's config.yaml has this line, which is relative so that a copy of the folder does not write
/// into the original.
constexpr std::string_view out_line = "out: .";

bool has_out_line(const fs::path& folder) {
  std::ifstream file(folder / "config.yaml");
  for (std::string line; std::getline(file, line);) {
    if (line == out_line) return true;
  }
  return false;
}

/// The name of a file in the folder that a run would replace; empty if there is none.
std::string file_of_a_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return name;
  }
  return {};
}

bool holds_a_run(const fs::path& folder) {
  const std::string name = file_of_a_run(folder);
  return name == "config.yaml" ? has_out_line(folder) : !name.empty();
}

/// A run writes its config after last.h5, so one that is alone in its folder is the user's.
bool is_users_config(const fs::path& folder) {
  return fs::exists(folder / "config.yaml") &&
         (!has_out_line(folder) || file_of_a_run(folder) == "config.yaml");
}

void require_own_results(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5"}) check_checkpoint_path(folder / name);
  require_own_metrics(folder / "metrics.csv");
  require_own_tensorboard(folder / tensorboard_file);
}

void write_config(const fs::path& folder, Config config) {
  if (is_users_config(folder)) return;
  config.out.clear();
  write_whole_file(folder / "config.yaml", fmt::format("{}{}\n", to_yaml(config), out_line));
}

bool is_readable(const fs::path& checkpoint) {
  try {
    load_checkpoint(checkpoint);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

/// Removes a page that new results put out of date, but no other file of its name.
void discard_html_report(const fs::path& folder) {
  try {
    check_picture_path(folder / "report.html", PictureKind::report);
  } catch (const Error&) {
    return;  // The file is the user's. The run says so when it comes to write its report.
  }
  std::error_code ignored;
  fs::remove(folder / "report.html", ignored);
}

/// The earliest time if there is no last.h5.
fs::file_time_type stamp_of(const fs::path& folder) {
  std::error_code ignored;
  return fs::last_write_time(folder / "last.h5", ignored);
}

}  // namespace

void require_replaceable(const fs::path& folder, bool overwrite) {
  require_own_tensorboard(folder / tensorboard_file);
  const std::string name = file_of_a_run(folder);
  if (name.empty()) return;
  require_own_results(folder);
  if (is_users_config(folder)) refuse_to_replace(folder / "config.yaml");
  if (overwrite) return;
  throw InputError(
      fmt::format("{} already holds a run ({})\n"
                  "  Continue it with --resume, choose another --out, or replace it with "
                  "--overwrite.",
                  folder.string(), name));
}

std::string position_of(const Checkpoint& checkpoint) {
  const std::size_t epochs = checkpoint.history.size();
  if (!checkpoint.partial) return fmt::format("epoch {}", epochs);
  return fmt::format("step {}, in epoch {}", format_count(checkpoint.step), epochs + 1);
}

RunFolder::RunFolder(const RunOptions& options)
    : options_(options),
      folder_(options.out),
      lock_(std::in_place, options),
      holds_earlier_run_(holds_a_run(folder_)) {
  if (!options.resume) {
    require_replaceable(folder_, options.overwrite);
  } else if (!holds_earlier_run_ && fs::exists(folder_ / "runs.csv")) {
    throw InputError(fmt::format("{} holds a series of runs\n  Repeat its --seeds and --grid.",
                                 folder_.string()));
  }
}

void RunFolder::resume(const Checkpoint& last) {
  follow(last);
  saved_ = position_of(last);
  holds_earlier_run_ = false;
}

void RunFolder::begin() {
  if (!lock_) {
    lock_.emplace(options_);
    if (stamp_of(folder_) != unlocked_stamp_) {
      lock_.reset();
      throw InputError(
          fmt::format("{} has been changed by another run since this one last used it\n"
                      "  Open it again with --resume or --overwrite, or choose another --out.",
                      folder_.string()));
    }
  }
  lock_->keep();
  has_written_ = false;
  last_save_ = Clock::now();
}

void RunFolder::unlock() {
  if (lock_) unlocked_stamp_ = stamp_of(folder_);
  lock_.reset();
}

void RunFolder::record(const Trainer& trainer) {
  const std::vector<EpochResult>& history = trainer.history();
  if (trainer.best_epoch() == history.back().epoch) unsaved_best_ = trainer.checkpoint();
  const bool follows = has_written_ && history.size() > 1;
  if (follows) {
    append_metrics(folder_ / "metrics.csv", history.back());
    append_tensorboard(folder_ / tensorboard_file, history.back());
  }
  if (!follows || trainer.finished() || Clock::now() >= next_save_) save(trainer);
}

bool RunFolder::overdue() const {
  const Clock::time_point now = Clock::now();
  return !holds_earlier_run_ && now >= next_save_ &&
         now - last_save_ >= std::chrono::duration<double>(options_.save_every_s);
}

void RunFolder::save(const Trainer& trainer) {
  if (holds_earlier_run_ && trainer.history().empty()) return;
  const Clock::time_point start = Clock::now();
  const Checkpoint last = trainer.checkpoint();
  if (!last.partial && has_written_ && saved_ == position_of(last)) return;
  write(last);
  // An epoch can be far shorter than a write. This keeps writing to a tenth of the run.
  last_save_ = Clock::now();
  next_save_ = last_save_ + 9 * (last_save_ - start);
}

void RunFolder::rescue() {
  if (unsaved_best_) write(Checkpoint(*unsaved_best_));
}

void RunFolder::write(const Checkpoint& last) {
  // In this order, best.h5 is never older than the best epoch that last.h5 remembers. But the first
  // last.h5 of a run comes before all else, since it is what replaces an earlier run.
  if (unsaved_best_ && !saved_.empty()) save_checkpoint(folder_ / "best.h5", *unsaved_best_);
  save_checkpoint(folder_ / "last.h5", last);
  saved_ = position_of(last);
  holds_earlier_run_ = false;
  unsaved_best_.reset();
  if (!has_written_) {
    for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml", "report.html"})
      remove_partial_files(folder_ / name);
    discard_html_report(folder_);
    write_config(folder_, last.config);
  }
  if (!has_written_ || (last.history.size() == 1 && !last.partial)) follow(last);
  has_written_ = true;
}

void RunFolder::follow(const Checkpoint& last) const {
  require_own_results(folder_);
  if (!fs::exists(folder_ / "config.yaml")) write_config(folder_, last.config);
  if (last.history.empty()) return;
  const fs::path best = folder_ / "best.h5";
  // After a first epoch, a best.h5 may be that of the run that was replaced.
  const bool stale = (last.history.size() == 1 && !last.partial) || !is_readable(best);
  if (stale && !last.partial && last.best_epoch() == std::ssize(last.history)) {
    save_checkpoint(best, last);
  } else if (stale) {
    options_.on_warning(
        fmt::format("{} is missing or damaged, so the weights of epoch {}, the best so far, are "
                    "lost. Use last.h5 until a better epoch comes.",
                    best.string(), last.best_epoch()));
  }
  write_metrics(folder_ / "metrics.csv", last.history);
  write_tensorboard(folder_ / tensorboard_file, last.history);
}

}  // namespace snn
