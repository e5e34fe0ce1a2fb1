#include "train/whole_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>
#include <system_error>

#include "snn/error.hpp"

namespace snn::app {

void write_whole_file(const std::filesystem::path& path, std::string_view text) {
  const std::string partial = path.string() + ".partial";
  if (std::FILE* file = std::fopen(partial.c_str(), "we")) {
    const bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                         std::fflush(file) == 0 && fsync(fileno(file)) == 0;
    if (std::fclose(file) == 0 && written && std::rename(partial.c_str(), path.c_str()) == 0)
      return;
  }
  const std::string reason = std::generic_category().message(errno);
  unlink(partial.c_str());
  throw Error(fmt::format("{}: cannot write: {}", path.string(), reason));
}

}  // namespace snn::app
