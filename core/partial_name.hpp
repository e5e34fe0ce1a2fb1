// The name that a file or folder has until it is complete.
#pragma once

#include <fmt/format.h>

#include <filesystem>
#include <random>
#include <string>

namespace snn {

/// A name beside `path` that no other process uses, for what will be renamed to it.
inline std::filesystem::path partial_name(const std::filesystem::path& path) {
  return fmt::format("{}.{:08x}.partial", path.string(), std::random_device()());
}

/// Whether partial_name() could have given `name` for the file called `whole`.
inline bool is_partial_name(const std::string& name, const std::string& whole) {
  const std::size_t digits_end = whole.size() + 9;
  return name.starts_with(whole + ".") &&
         name.find_first_not_of("0123456789abcdef", whole.size() + 1) == digits_end &&
         name.substr(digits_end) == ".partial";
}

}  // namespace snn
