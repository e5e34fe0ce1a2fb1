// The folder that a run writes to, and when it writes.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "snn/trainer.hpp"
#include "train/metrics.hpp"

namespace snn::app {

/// Throws InputError if the folder holds any file that a run would replace.
void require_no_run(const std::filesystem::path& folder);

/// Keeps last.h5, best.h5, metrics.csv and config.yaml up to date. No file is touched until an
/// epoch has succeeded, so a run that cannot start leaves an earlier one as it was.
class RunFolder {
 public:
  /// Creates the folder.
  RunFolder(std::filesystem::path folder, Config config);

  /// Call after each epoch. Writes checkpoints if `must_save`, or if there is time for it.
  void record(const Trainer& trainer, bool must_save);
  /// Call after the last record(): writes the checkpoints that it has put off.
  void finish(const Trainer& trainer);
  /// Call when an epoch has failed: writes the best epoch, if it is newer than what is on disk.
  void rescue();

  /// The epoch that last.h5 holds; 0 until this object has written it.
  [[nodiscard]] int saved_epoch() const { return saved_epoch_; }

 private:
  using Clock = std::chrono::steady_clock;

  void save(const Checkpoint& last);
  void write_config() const;

  std::filesystem::path folder_;
  Config config_;
  std::optional<MetricsFile> metrics_;
  std::optional<Checkpoint> unsaved_best_;
  int saved_epoch_ = 0;
  Clock::time_point next_save_;
};

}  // namespace snn::app
