#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace snn {

/// A sample that has been found but not read, wherever it was listed.
struct Entry {
  std::filesystem::path input;
  int label = -1;
  std::filesystem::path target{};
  std::string origin{};  ///< Where it was listed, such as "train.txt:12", for error messages.
  std::vector<double> values{};
};

}  // namespace snn
