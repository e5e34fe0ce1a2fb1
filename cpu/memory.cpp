#include "cpu/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>

namespace snn::cpu {
namespace {

namespace fs = std::filesystem;

/// The number after `key` at the start of a line.
std::optional<std::size_t> number_in(const fs::path& path, std::string_view key = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::size_t number = 0;
    if (line.starts_with(key) && std::istringstream(line.substr(key.size())) >> number)
      return number;
  }
  return std::nullopt;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

/// A group's cached files are given up on demand, so only its other memory counts as used.
std::size_t left_in_groups(const fs::path& root, fs::path group, const char* limit_file,
                           std::string_view used_key) {
  std::size_t left = SIZE_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (const auto limit = number_in(root / group / limit_file)) {
      const std::size_t used = number_in(root / group / "memory.stat", used_key).value_or(0);
      left = std::min(left, left_of(*limit, used));
    }
    if (group.empty()) return left;
  }
}

}  // namespace

std::size_t available_bytes() {
  constexpr std::size_t kib = 1024;
  std::size_t left = SIZE_MAX;
  if (const auto free = number_in("/proc/meminfo", "MemAvailable:"))
    left = kib * (*free + number_in("/proc/meminfo", "SwapFree:").value_or(0));

  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const std::string group = line.substr(std::min(line.find('/'), line.size()));
    if (line.starts_with("0::")) {
      left = std::min(left, left_in_groups("/sys/fs/cgroup", group, "memory.max", "anon "));
    } else if (line.find(":memory:") != std::string::npos) {
      left = std::min(left, left_in_groups("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes",
                                           "total_rss "));
    }
  }

  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    const std::size_t used = kib * number_in("/proc/self/status", "VmSize:").value_or(0);
    left = std::min(left, left_of(limit.rlim_cur, used));
  }
  return left;
}

}  // namespace snn::cpu
