#pragma once

#include <zlib.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace snn {

/// A file read from start to end, and unpacked on the way if its content is gzip. Every failure is
/// an InputError that names it.
class GzipFile {
 public:
  explicit GzipFile(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The next `count` bytes, or fewer at the end. Memory grows with the bytes that are there, so
  /// `count` may come from a header that is wrong.
  std::vector<std::uint8_t> read(std::size_t count);

 private:
  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
};

}  // namespace snn
