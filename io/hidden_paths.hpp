#pragma once

#include <filesystem>
#include <utility>

#include "core/private_paths.hpp"
#include "snn/config.hpp"

namespace snn {

/// Takes the folders of the data and of the results, and every absolute path, out of a config that
/// is to be shared from `folder`. Returns the folder that its paths then start from, if they need
/// one.
inline std::filesystem::path hide_paths(Config& config, const std::filesystem::path& folder) {
  const std::filesystem::path data = std::exchange(config.data.path, {});
  const std::filesystem::path root = data.empty() ? folder : data;
  bool moved = false;
  const auto hide = [&](std::filesystem::path& path) {
    moved = moved || path.is_absolute();
    if (path.is_absolute()) path = shareable_path(path, root);
  };
  for (SplitSpec* split : {&config.data.train, &config.data.validation, &config.data.test}) {
    hide(split->source);
    for (SampleSpec& sample : split->samples) {
      hide(sample.input);
      hide(sample.target);
    }
  }
  config.out.clear();
  return !data.empty() || moved ? root : std::filesystem::path();
}

}  // namespace snn
