// The folder that a run writes to, and when it writes.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "snn/trainer.hpp"

namespace snn::app {

/// The name of a file in the folder that a run would replace; empty if there is none.
std::string file_of_a_run(const std::filesystem::path& folder);
/// Throws InputError if there is one.
void require_no_run(const std::filesystem::path& folder);

/// Makes the other files agree with `last`, which last.h5 holds, wherever a kill has left them.
void follow_checkpoint(const std::filesystem::path& folder, const Checkpoint& last);

/// "epoch 3" or "step 1,200, in epoch 4".
std::string position_of(const Checkpoint& checkpoint);

/// Keeps last.h5, best.h5, metrics.csv and config.yaml up to date. No file is touched before the
/// first checkpoint is whole, so a run that cannot start leaves an earlier one as it was.
class RunFolder {
 public:
  /// `resumed_from` is the position of the last.h5 that the run continues; empty for a new run.
  RunFolder(std::filesystem::path folder, double save_every_s, std::string resumed_from);

  /// Call after each epoch. Writes checkpoints if there is time for it.
  void record(const Trainer& trainer);
  /// Whether an epoch has gone on for so long that it should pause for a save().
  [[nodiscard]] bool overdue() const;
  /// Writes the checkpoints, unless they are up to date.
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
  bool has_written_ = false;
  std::optional<Checkpoint> unsaved_best_;
  Clock::time_point last_save_ = Clock::now();
  Clock::time_point next_save_;
};

}  // namespace snn::app
