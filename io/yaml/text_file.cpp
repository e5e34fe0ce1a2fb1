#include "io/yaml/text_file.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstddef>
#include <fstream>
#include <string_view>
#include <system_error>

#include "core/text.hpp"
#include "snn/error.hpp"

namespace snn::yaml {
namespace {

// yaml-cpp may hold a few hundred bytes of tokens for each byte of a file.
constexpr std::size_t max_file_bytes = std::size_t{2} << 20;

std::string read_bytes(const std::filesystem::path& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw InputError(fmt::format("{}: this is a folder; expected a YAML config", path.string()));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) {
    throw InputError(fmt::format("{}: cannot open the config: {}", path.string(),
                                 std::generic_category().message(errno)));
  }
  std::string bytes(max_file_bytes + 1, '\0');
  file.read(bytes.data(), std::ssize(bytes));
  if (file.bad()) throw InputError(fmt::format("{}: cannot read the config", path.string()));
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

std::string with_plain_line_ends(std::string_view text) {
  std::string result;
  char previous = '\0';
  for (const char c : text) {
    if (c != '\n' || previous != '\r') result += c == '\r' ? '\n' : c;
    previous = c;
  }
  return result;
}

}  // namespace

std::string read_text_file(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  const std::string text = to_utf8(bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not text in UTF-8 or UTF-16; expected a YAML config",
                                 path.string()));
  }
  if (bytes.size() > max_file_bytes) {
    throw InputError(fmt::format(
        "{}: a config may have at most {} MiB\n  Put long lists of samples in a list file.",
        path.string(), max_file_bytes >> 20));
  }
  return with_plain_line_ends(text);
}

}  // namespace snn::yaml
