// The keys in which two configs differ.
#pragma once

#include <fmt/format.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "snn/config.hpp"

namespace snn {

/// A value is empty where that config lacks the key.
struct Difference {
  std::string key;
  std::string first;
  std::string second;
};

/// Each value of to_yaml()'s block layout under its full key, such as "layers[1].size".
inline std::map<std::string, std::string> values_by_key(const Config& config) {
  struct Level {
    std::size_t indent;
    std::string path;
    int items = 0;
  };
  std::vector<Level> open{{0, ""}};
  std::map<std::string, std::string> values;
  std::istringstream text(to_yaml(config));
  for (std::string line; std::getline(text, line);) {
    const std::size_t indent = line.find_first_not_of(' ');
    const std::size_t key = line.find_first_not_of(" -");
    if (key == std::string::npos) continue;
    while (open.back().indent > indent) open.pop_back();
    if (key > indent) {
      const int item = open.back().items++;
      open.push_back({key, fmt::format("{}[{}]", open.back().path, item)});
    }
    const std::string parent = open.back().path;
    const std::size_t colon = line.find(':');
    const std::string path =
        fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", line.substr(key, colon - key));
    if (colon == std::string::npos) {
      values[parent] = line.substr(key);
    } else if (colon + 1 == line.size()) {
      open.push_back({key + 1, path});
    } else {
      values[path] = line.substr(colon + 2);
    }
  }
  return values;
}

inline std::vector<Difference> differences(const Config& a, const Config& b) {
  std::map<std::string, std::string> first = values_by_key(a);
  std::map<std::string, std::string> second = values_by_key(b);
  for (const auto& [key, value] : second) first.try_emplace(key);
  std::vector<Difference> found;
  for (const auto& [key, value] : first) {
    if (value != second[key]) found.push_back({key, value, second[key]});
  }
  return found;
}

}  // namespace snn
