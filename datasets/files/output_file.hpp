#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

#include "core/partial_name.hpp"

namespace snn {

/// A file that appears whole or not at all: it has another name until commit().
class OutputFile {
 public:
  /// Throws InputError if no file can be made there. Later failures are plain Errors.
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// For reading, and for writing at given offsets.
  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

  void write(std::string_view bytes);
  /// Later writes replace the bytes from `offset`.
  void seek(std::uint64_t offset);
  /// With `durable`, waits until the bytes are on the disk.
  void commit(bool durable = true);

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace snn
