// The labelled sets among the names of Inputs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "snn/inputs.hpp"

namespace snn {

/// What a set is read for.
struct SetReading {
  const InputOptions& options;  ///< With both of its functions.
  const Model& model;           ///< Without parameters.
  Shape output;
  std::optional<ImageSpec> images;  ///< How the model's training images were encoded.
  std::string pattern;              ///< DataSpec::pattern of its training data.
};

/// Says if InputOptions::whole cannot apply to this data, whose splits consist of slices.
void note_slices(const std::string& name, const DataSpec& data, const InputOptions& options);

/// LoadOptions::keep_steps.
int steps_to_keep(const InputOptions& options);

/// Recordings are never cut to length as they are loaded, but the checks for late events go by it.
InputSpec input_for_playing(InputSpec input, const DataSpec& data, const InputOptions& options);

bool is_config(const std::string& path);

/// The test samples of a set or config, or else all its samples, each with a name of its own. Says
/// which. The result has them as its test samples, labelled as the model's outputs are.
Dataset read_set(const std::string& path, const SetReading& reading);

/// The data that a checkpoint was trained on, where it is now: in `moved_to` if that is given, else
/// where the checkpoint says, else where the config.yaml beside it says.
DataSpec find_own_data(const std::filesystem::path& checkpoint, DataSpec stored,
                       const InputSpec& input, const std::filesystem::path& moved_to);

}  // namespace snn
