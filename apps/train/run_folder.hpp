// When a run writes to its folder.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "snn/trainer.hpp"

namespace snn::app {

/// Keeps last.h5, best.h5, metrics.csv and config.yaml up to date. An earlier run in the folder
/// stays as it was until the first epoch of this one is saved.
class RunFolder {
 public:
  /// `resumed_from` is the position of the last.h5 that the run continues; empty for a new run.
  RunFolder(std::filesystem::path folder, double save_every_s, std::string resumed_from);

  /// Call after each epoch. Writes checkpoints if there is time for it.
  void record(const Trainer& trainer);
  /// Whether an epoch has gone on for so long that it should pause for a save().
  [[nodiscard]] bool overdue() const;
  /// Writes the checkpoints, unless they are up to date or would replace an earlier run too soon.
  void save(const Trainer& trainer);
  /// Call when an epoch has failed: writes the best epoch, if it is newer than what is on disk.
  void rescue();

  /// The position that last.h5 holds of this run; empty if none.
  [[nodiscard]] const std::string& saved() const { return saved_; }

 private:
  using Clock = std::chrono::steady_clock;

  void write(const Checkpoint& last);

  std::filesystem::path folder_;
  std::chrono::duration<double> save_every_;
  std::string saved_;
  bool replaces_;  ///< Whether the folder still holds an earlier run.
  bool has_written_ = false;
  std::optional<Checkpoint> unsaved_best_;
  Clock::time_point last_save_ = Clock::now();
  Clock::time_point next_save_;
};

}  // namespace snn::app
