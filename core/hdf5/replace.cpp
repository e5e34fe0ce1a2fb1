#include "core/hdf5/replace.hpp"

#include <fmt/format.h>

#include <fstream>
#include <string>
#include <system_error>

#include "core/hdf5/file.hpp"
#include "snn/error.hpp"
#include "snn/files.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

bool has_format(const fs::path& path, const std::string& format) {
  try {
    const hdf5::File file = hdf5::File::open(path);
    return file.has_attribute("format") && file.read_text_attribute("format") == format;
  } catch (const InputError&) {
    // The attribute is the first thing that we write, so it follows the superblock.
    std::string head(512, '\0');
    std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head));
    return head.starts_with("\x89HDF") && head.find(format) != std::string::npos;
  }
}

}  // namespace

void hdf5::require_replaceable(const fs::path& path, std::string_view kind) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored) ||
      has_format(path, fmt::format("ranvier-{}", kind))) {
    return;
  }
  throw InputError(
      fmt::format("{}: exists and is not a Ranvier {}, so it is not replaced\n"
                  "  Write to another place, or move this file away.",
                  path.string(), kind));
}

void check_checkpoint_path(const fs::path& path) { hdf5::require_replaceable(path, "checkpoint"); }

}  // namespace snn
