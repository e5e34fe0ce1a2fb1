#include "train/run_folder.hpp"

#include <utility>

#include "train/html_report.hpp"
#include "train/metrics.hpp"
#include "train/run_files.hpp"

namespace snn::app {

RunFolder::RunFolder(std::filesystem::path folder, double save_every_s, std::string resumed_from)
    : folder_(std::move(folder)),
      save_every_(save_every_s),
      saved_(std::move(resumed_from)),
      replaces_(saved_.empty() && holds_a_run(folder_)) {}

void RunFolder::record(const Trainer& trainer) {
  const std::vector<EpochResult>& history = trainer.history();
  if (trainer.best_epoch() == history.back().epoch) unsaved_best_ = trainer.checkpoint();
  const bool follows = has_written_ && history.size() > 1;
  if (follows) append_metrics(folder_ / "metrics.csv", history.back());
  if (!follows || Clock::now() >= next_save_) save(trainer);
}

bool RunFolder::overdue() const {
  const Clock::time_point now = Clock::now();
  return !replaces_ && now >= next_save_ && now - last_save_ >= save_every_;
}

void RunFolder::save(const Trainer& trainer) {
  if (replaces_ && trainer.history().empty()) return;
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
  replaces_ = false;
  unsaved_best_.reset();
  if (!has_written_) {
    remove_partial_files_of_run(folder_);
    discard_html_report(folder_);
    write_config(folder_, last.config);
  }
  if (!has_written_ || (last.history.size() == 1 && !last.partial))
    follow_checkpoint(folder_, last);
  has_written_ = true;
}

}  // namespace snn::app
