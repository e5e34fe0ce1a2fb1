#pragma once

#include <filesystem>

#include "snn/checkpoint.hpp"

namespace snn::app {

/// Throws InputError unless the folder exists. One without a checkpoint is that of a run which was
/// ended before its first.
void require_resumable(const std::filesystem::path& folder);

/// Warns if its epochs so far had another number of steps than this many samples give.
void check_training_set(const Checkpoint& stored, std::size_t samples);

/// Reads the folder's last.h5. Throws InputError if there is none, or if its config differs from
/// `config` in anything but the number of epochs, where the results and the data are, and the
/// keys that trade speed for memory.
Checkpoint load_for_resume(const std::filesystem::path& folder, const Config& config);

}  // namespace snn::app
