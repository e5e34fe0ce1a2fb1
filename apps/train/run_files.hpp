// The files of a run, and making them agree.
#pragma once

#include <filesystem>
#include <string>

#include "snn/checkpoint.hpp"

namespace snn::app {

/// The name of a file in the folder that a run would replace; empty if there is none.
std::string file_of_a_run(const std::filesystem::path& folder);
/// Throws InputError if there is one.
void require_no_run(const std::filesystem::path& folder);

void write_config(const std::filesystem::path& folder, Config config);
/// Makes the other files agree with `last`, which last.h5 holds, wherever a kill has left them. A
/// config.yaml that is there stays, since the user may have edited it.
void follow_checkpoint(const std::filesystem::path& folder, const Checkpoint& last);

/// "epoch 3" or "step 1,200, in epoch 4".
std::string position_of(const Checkpoint& checkpoint);

}  // namespace snn::app
