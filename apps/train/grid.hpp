// What --seeds and --grid ask for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace snn::app {

struct Choice {
  std::string key;
  std::string value;  ///< YAML, as for --set.
};

/// One value for each key of the grid.
struct Setting {
  std::vector<Choice> choices{};
  std::filesystem::path folder{};  ///< Within that of the results.
};

/// Every combination of "KEY=A,B,C" lists, the last changing fastest. One empty setting for none.
std::vector<Setting> settings_of(const std::vector<std::string>& grid);

/// "5" is five seeds from `first` on; "1,4,7" and "1-3" list them.
std::vector<std::uint64_t> seeds_of(const std::string& text, std::uint64_t first);

}  // namespace snn::app
