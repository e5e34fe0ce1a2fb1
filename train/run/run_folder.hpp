// The files of a run: which may be replaced, when they are written, and making them agree.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "snn/run.hpp"
#include "train/run/folder_lock.hpp"

namespace snn {

/// Throws InputError if a new run in the folder would replace a file that no run wrote or, without
/// `overwrite`, an earlier run.
void require_replaceable(const std::filesystem::path& folder, bool overwrite);

/// "epoch 3" or "step 1,200, in epoch 4".
std::string position_of(const Checkpoint& checkpoint);

/// Keeps last.h5, best.h5, metrics.csv, TensorBoard's file and config.yaml up to date. An earlier
/// run in the folder stays as it was until the first epoch of this one is saved.
class RunFolder {
 public:
  /// Locks the folder, and checks that the options allow what it holds. They must outlive this.
  explicit RunFolder(const RunOptions& options);

  /// Whether the folder holds an earlier run, which this one has yet to resume or replace.
  [[nodiscard]] bool holds_earlier_run() const { return holds_earlier_run_; }
  /// Continues the run whose last.h5 holds `last`.
  void resume(const Checkpoint& last);

  /// Call before training. Throws InputError if another run has saved here since unlock().
  void begin();
  void unlock();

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
  /// Makes the other files agree with `last`, which last.h5 holds, wherever a kill has left them. A
  /// config.yaml that is there stays, since the user may have edited it.
  void follow(const Checkpoint& last) const;

  const RunOptions& options_;
  const std::filesystem::path& folder_;
  std::optional<FolderLock> lock_;
  std::filesystem::file_time_type unlocked_stamp_;  ///< The time of last.h5 at unlock().
  std::string saved_;
  bool holds_earlier_run_ = false;
  bool has_written_ = false;  ///< Since begin().
  std::optional<Checkpoint> unsaved_best_;
  Clock::time_point last_save_;
  Clock::time_point next_save_;
};

}  // namespace snn
