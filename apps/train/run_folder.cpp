#include "train/run_folder.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "snn/error.hpp"
#include "train/html_report.hpp"

namespace snn::app {

namespace fs = std::filesystem;

void require_no_run(const fs::path& folder) {
  for (const char* name : {"last.h5", "best.h5", "metrics.csv", "config.yaml"}) {
    if (std::error_code ignored; !fs::exists(folder / name, ignored)) continue;
    throw InputError(
        fmt::format("{} already holds a run ({})\n"
                    "  Continue it with --resume, choose another --out, or replace it with "
                    "--overwrite.",
                    folder.string(), name));
  }
}

RunFolder::RunFolder(fs::path folder, Config config)
    : folder_(std::move(folder)), config_(std::move(config)) {
  config_.out.clear();
  std::error_code error;
  fs::create_directories(folder_, error);
  if (!error && access(folder_.c_str(), W_OK) != 0) error.assign(errno, std::generic_category());
  if (error) {
    throw InputError(fmt::format("{}: cannot write results there: {}\n  Choose another --out.",
                                 folder_.string(), error.message()));
  }
}

void RunFolder::record(const Trainer& trainer, bool must_save) {
  const std::vector<EpochResult>& history = trainer.history();
  const bool is_best = trainer.best_epoch() == history.back().epoch;
  if (is_best) unsaved_best_ = trainer.checkpoint();

  // Or a kill could leave the new best.h5 beside the last.h5 of a run that is being replaced.
  if (history.size() == 1) fs::remove(folder_ / "last.h5");
  if (!metrics_) discard_html_report(folder_);

  if (const Clock::time_point start = Clock::now(); must_save || start >= next_save_) {
    if (is_best) {
      save(*unsaved_best_);
    } else {
      save(trainer.checkpoint());
    }
    // An epoch can be far shorter than a write. This keeps writing to a tenth of the run.
    const Clock::time_point end = Clock::now();
    next_save_ = end + 9 * (end - start);
  }

  if (metrics_) {
    metrics_->append(history.back());
  } else {
    metrics_.emplace(folder_ / "metrics.csv", history);
    write_config();
  }
}

void RunFolder::finish(const Trainer& trainer) {
  if (saved_epoch_ != trainer.history().back().epoch) save(trainer.checkpoint());
}

void RunFolder::rescue() {
  if (unsaved_best_) save(*unsaved_best_);
}

void RunFolder::save(const Checkpoint& last) {
  // In this order, best.h5 is never older than the best epoch that last.h5 remembers.
  if (unsaved_best_) save_checkpoint(folder_ / "best.h5", *unsaved_best_);
  save_checkpoint(folder_ / "last.h5", last);
  saved_epoch_ = last.history.back().epoch;
  unsaved_best_.reset();
}

void RunFolder::write_config() const {
  const fs::path path = folder_ / "config.yaml";
  // Relative to the file, so that a copy of the folder does not write into the original.
  if (!(std::ofstream(path) << to_yaml(config_) << "out: .\n" << std::flush)) {
    throw Error(
        fmt::format("{}: cannot write: {}", path.string(), std::generic_category().message(errno)));
  }
}

}  // namespace snn::app
