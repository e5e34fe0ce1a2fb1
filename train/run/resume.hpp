// Reading a run back from its folder.
#pragma once

#include <filesystem>
#include <optional>

#include "snn/run.hpp"

namespace snn {

struct StoredRun {
  Checkpoint last;
  std::optional<Checkpoint> best{};

  [[nodiscard]] int best_epoch() const {
    return best ? static_cast<int>(best->history.size()) : last.best_epoch();
  }
};

/// Reads the folder's last.h5. Throws InputError if there is none, or if its config differs from
/// `config` in anything but the number of epochs, where the results and the data are, and the
/// keys that trade speed for memory.
Checkpoint load_for_resume(const Config& config, const RunOptions& options);

/// Reads the folder's best.h5, unless it is missing, damaged, or not one of the epochs of `last`.
std::optional<Checkpoint> load_best(const std::filesystem::path& folder, const Checkpoint& last);

/// Restores the trainer, and tells the user how `data` differs from what the run has had so far.
void resume_trainer(Trainer& trainer, const StoredRun& stored, const Dataset& data,
                    const RunOptions& options);

}  // namespace snn
