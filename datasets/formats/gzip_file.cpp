#include "datasets/formats/gzip_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "snn/error.hpp"

namespace snn {

GzipFile::GzipFile(const std::filesystem::path& path)
    : name_(path.string()), file_(gzopen(name_.c_str(), "rb"), gzclose) {
  if (!file_) throw InputError(fmt::format("{}: cannot be opened; check its permissions", name_));
}

std::vector<std::uint8_t> GzipFile::read(std::size_t count) {
  constexpr std::size_t chunk = std::size_t{1} << 20U;
  std::vector<std::uint8_t> bytes;
  while (bytes.size() < count) {
    const std::size_t done = bytes.size();
    bytes.resize(done + std::min(chunk, count - done));
    const int got = gzread(file_.get(), &bytes[done], static_cast<unsigned>(bytes.size() - done));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_ERRNO) throw InputError(fmt::format("{}: reading failed", name_));
    if (status != Z_OK || got < 0) {
      throw InputError(fmt::format("{}: the gzip data is {}\n  Download or copy the file again.",
                                   name_, status == Z_BUF_ERROR ? "cut short" : "damaged"));
    }
    bytes.resize(done + got);
    if (got == 0) break;
  }
  return bytes;
}

}  // namespace snn
