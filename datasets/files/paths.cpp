#include "datasets/files/paths.hpp"

#include <dirent.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <string_view>
#include <system_error>

#include "core/text.hpp"
#include "snn/error.hpp"

namespace snn {

bool is_litter(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"thumbs.db", "ehthumbs.db", "desktop.ini",
                                                  "__macosx",  "@eadir",      "icon\r"};
  return name.starts_with('.') || std::ranges::count(names, lower_case(name)) > 0;
}

std::string suffix_of(const fs::path& path) { return lower_case(path.extension().string()); }

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

ItemPath::ItemPath(const fs::path& path) : file(path) {
  const std::string& name = path.native();
  const std::size_t colon = name.rfind(':');
  if (colon == std::string::npos || is_file(path) || !is_file(name.substr(0, colon))) return;
  file = name.substr(0, colon);
  item = name.substr(colon + 1);
}

// std::filesystem takes several times as long over a folder of thousands.
std::vector<std::string> names_in(const fs::path& folder) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.empty() ? "." : folder.c_str()),
                                                    closedir);
  std::vector<std::string> names;
  while (listing) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) break;
    if (!is_litter(entry->d_name)) names.emplace_back(entry->d_name);
  }
  if (errno != 0) {
    throw InputError(fmt::format("{}: cannot be listed: {}", folder.string(),
                                 std::generic_category().message(errno)));
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace snn
