#include "train/run_folder.hpp"

#include <fmt/format.h>

#include <system_error>
#include <utility>

#include "common/format.hpp"
#include "snn/error.hpp"
#include "train/html_report.hpp"
#include "train/metrics.hpp"
#include "train/whole_file.hpp"

namespace snn::app {

namespace fs = std::filesystem;

std::string file_of_a_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml"}) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return name;
  }
  return {};
}

void require_no_run(const fs::path& folder) {
  const std::string name = file_of_a_run(folder);
  if (name.empty()) return;
  throw InputError(
      fmt::format("{} already holds a run ({})\n"
                  "  Continue it with --resume, choose another --out, or replace it with "
                  "--overwrite.",
                  folder.string(), name));
}

void follow_checkpoint(const fs::path& folder, const Checkpoint& last) {
  Config config = last.config;
  config.out.clear();
  // Relative to the file, so that a copy of the folder does not write into the original.
  write_whole_file(folder / "config.yaml", to_yaml(config) + "out: .\n");
  if (last.history.empty()) {
    fs::remove(folder / "best.h5");
    fs::remove(folder / "metrics.csv");
    return;
  }
  if (last.history.size() == 1 && !last.partial) save_checkpoint(folder / "best.h5", last);
  write_metrics(folder / "metrics.csv", last.history);
}

std::string position_of(const Checkpoint& checkpoint) {
  const std::size_t epochs = checkpoint.history.size();
  if (!checkpoint.partial) return fmt::format("epoch {}", epochs);
  return fmt::format("step {}, in epoch {}", format_count(checkpoint.step), epochs + 1);
}

RunFolder::RunFolder(fs::path folder, double save_every_s, std::string resumed_from)
    : folder_(std::move(folder)), save_every_(save_every_s), saved_(std::move(resumed_from)) {}

void RunFolder::record(const Trainer& trainer) {
  const std::vector<EpochResult>& history = trainer.history();
  if (trainer.best_epoch() == history.back().epoch) unsaved_best_ = trainer.checkpoint();
  const bool follows = has_written_ && history.size() > 1;
  if (follows) append_metrics(folder_ / "metrics.csv", history.back());
  if (!follows || Clock::now() >= next_save_) save(trainer);
}

bool RunFolder::overdue() const {
  const Clock::time_point now = Clock::now();
  return now >= next_save_ && now - last_save_ >= save_every_;
}

void RunFolder::save(const Trainer& trainer) {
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
  unsaved_best_.reset();
  if (!has_written_) discard_html_report(folder_);
  if (!has_written_ || (last.history.size() == 1 && !last.partial))
    follow_checkpoint(folder_, last);
  has_written_ = true;
}

}  // namespace snn::app
