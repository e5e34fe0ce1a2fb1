// A run's metrics as an event file of TensorBoard's.
#pragma once

#include <filesystem>
#include <span>

#include "snn/checkpoint.hpp"

namespace snn {

/// TensorBoard reads the files that have "tfevents" in their names.
inline constexpr const char* tensorboard_file = "events.out.tfevents.ranvier";

/// Throws InputError if the file exists, and no run wrote it.
void require_own_tensorboard(const std::filesystem::path& path);
/// Makes the file hold `history`. The epochs that it already has stay in place, so that a
/// TensorBoard which has it open follows a resumed run.
void write_tensorboard(const std::filesystem::path& path, std::span<const EpochResult> history);
void append_tensorboard(const std::filesystem::path& path, const EpochResult& epoch);

}  // namespace snn
