#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/listing/entry.hpp"
#include "snn/config.hpp"

namespace snn {

/// The files of a data set.
struct Listing {
  std::array<std::vector<Entry>, 3> splits;  ///< Training, validation and test.
  std::vector<std::string> classes;
  std::vector<std::string> warnings;
};

inline constexpr std::array<std::string_view, 3> split_keys{"data.train", "data.validation",
                                                            "data.test"};

inline bool is_given(const SplitSpec& split) {
  return !split.source.empty() || !split.samples.empty();
}

/// Throws unless `path` is empty or a folder.
void check_data_folder(const std::filesystem::path& path);

/// Finds the samples that `data` names through lists, class folders or one by one.
Listing list_samples(const DataSpec& data);

}  // namespace snn
