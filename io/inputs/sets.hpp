// The labelled sets among the names of Inputs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "snn/inputs.hpp"

namespace snn {

/// What a set is read for.
struct SetReading {
  const InputOptions& options;  ///< With both of its functions.
  const NetworkSpec& network;
  Shape output;
  std::optional<ImageSpec> images;  ///< How the model's training images were encoded.
};

bool is_config(const std::string& path);

/// The test samples of a set or config, or else all its samples, each with a name of its own. Says
/// which. Labels are made to count in `classes`, which take the set's names if they are empty.
std::vector<Sample> read_set(const std::string& path, const SetReading& reading,
                             std::vector<std::string>& classes);

/// Follows InputOptions::data. A SLAYER config leaves its lists with absolute paths; these are
/// looked up by file name.
void move_data(DataSpec& data, const std::filesystem::path& folder);

}  // namespace snn
