#include "core/private_paths.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace snn {

namespace fs = std::filesystem;

namespace {

/// Absolute, without a last slash, and with the links among its folders followed.
fs::path resolved(const fs::path& path) {
  std::error_code ignored;
  fs::path full = fs::absolute(path.empty() ? "." : path, ignored).lexically_normal();
  if (!full.has_filename()) full = full.parent_path();
  return fs::weakly_canonical(full.parent_path(), ignored) / full.filename();
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first ==
         folder.end();
}

}  // namespace

fs::path shareable_path(const fs::path& path, const fs::path& base) {
  std::error_code ignored;
  const fs::path target = resolved(path);
  const fs::path from = fs::weakly_canonical(resolved(base), ignored);
  fs::path common = from;
  while (!is_within(target, common) && common.has_relative_path()) common = common.parent_path();

  // The way down from `common` is what would be stored.
  const char* variable = std::getenv("HOME");
  const fs::path home = resolved(variable != nullptr ? variable : "/");
  const bool names_home = is_within(target, home) && !is_within(common, home);
  const bool is_near = common == target.parent_path() || common == from ||
                       is_within(common, fs::current_path(ignored));
  const bool is_safe = is_near && !names_home && common.has_relative_path();
  return is_safe ? target.lexically_relative(from) : target.filename();
}

std::string shareable_name(const std::string& name) {
  const fs::path path = fs::path(name).lexically_normal();
  if (path.empty() || (path.is_relative() && *path.begin() != "..")) return name;
  const fs::path near = shareable_path(path, ".");
  return near.empty() || *near.begin() == ".." ? path.filename() : near;
}

}  // namespace snn
