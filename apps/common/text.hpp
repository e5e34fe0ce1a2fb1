#pragma once

#include <filesystem>
#include <string>

namespace snn::app {

/// Changes ASCII letters only, whatever the locale.
inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

/// With the dot, in lower case.
inline std::string suffix_of(const std::filesystem::path& path) {
  return lower_case(path.extension());
}

}  // namespace snn::app
