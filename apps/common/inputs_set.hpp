// The labelled sets among the INPUT arguments.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "apps/common/options.hpp"
#include "snn/dataset.hpp"

namespace snn::app {

/// What a set is read for.
struct SetReading {
  const PlayOptions& options;
  const NetworkSpec& network;
  Shape output;
  std::optional<ImageSpec> images;  ///< How the model's training images were encoded.
  bool to_the_end = false;
};

bool is_config(const std::string& path);

/// The test samples of a set or config, or else all its samples, each with a name of its own. Says
/// which. Labels are made to count in `classes`, which take the set's names if they are empty.
std::vector<Sample> read_set(const std::string& path, const SetReading& reading,
                             std::vector<std::string>& classes);

/// Follows --data. A SLAYER config leaves its lists with absolute paths; these are looked up by
/// file name.
void move_data(DataSpec& data, const std::filesystem::path& folder);

}  // namespace snn::app
