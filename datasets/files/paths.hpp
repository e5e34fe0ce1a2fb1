// Names of files, and what is in folders.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace snn {

namespace fs = std::filesystem;

/// With the dot, in lower case.
std::string suffix_of(const fs::path& path);

/// These two answer false, rather than throw, for a name that the system rejects.
bool is_file(const fs::path& path);
bool is_folder(const fs::path& path);

/// "shd.h5:12" is the item "12" of the file "shd.h5", unless a file has the whole name.
struct ItemPath {
  explicit ItemPath(const fs::path& path);

  fs::path file;
  std::string item;
};

/// Whether a name is hidden, or is one that file managers leave, such as Thumbs.db.
bool is_litter(std::string_view name);
/// The names in a folder, sorted, without litter.
std::vector<std::string> names_in(const fs::path& folder);

}  // namespace snn
