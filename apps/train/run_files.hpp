// The files of a run, and making them agree.
#pragma once

#include <filesystem>
#include <string>

#include "snn/checkpoint.hpp"

namespace snn::app {

/// The name of a file in the folder that a run would replace; empty if there is none.
std::string file_of_a_run(const std::filesystem::path& folder);
/// Whether the folder has such a file, other than a config.yaml that no run wrote.
bool holds_a_run(const std::filesystem::path& folder);
/// Throws InputError if there is one.
void require_no_run(const std::filesystem::path& folder);
/// Throws InputError if one of those files was not written by a run. No flag replaces such a file.
void require_own_files(const std::filesystem::path& folder);
[[noreturn]] void refuse_to_replace(const std::filesystem::path& path);

/// Removes the unfinished files of a run that was killed. The caller holds the folder's lock.
void remove_partial_files_of_run(const std::filesystem::path& folder);

/// Leaves a config.yaml of the user's own as it is.
void write_config(const std::filesystem::path& folder, Config config);
/// Makes the other files agree with `last`, which last.h5 holds, wherever a kill has left them. A
/// config.yaml that is there stays, since the user may have edited it.
void follow_checkpoint(const std::filesystem::path& folder, const Checkpoint& last);

/// "epoch 3" or "step 1,200, in epoch 4".
std::string position_of(const Checkpoint& checkpoint);

}  // namespace snn::app
