// Files and folders that appear whole or not at all.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string_view>

namespace snn {

/// A name beside a destination, under which a file or a folder is written until it is complete.
/// Whatever still has that name is removed with this object.
class PartialPath {
 public:
  explicit PartialPath(std::filesystem::path destination);
  PartialPath(const PartialPath&) = delete;
  PartialPath& operator=(const PartialPath&) = delete;
  ~PartialPath();

  /// "DESTINATION.XXXXXXXX.partial", which no other process uses.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Renames it to the destination. With `durable`, waits until the file and its name are on the
  /// disk.
  void commit(bool durable = true) const;

  /// Unless `succeeded`, throws an Error that names the destination and the reason in errno.
  void check(bool succeeded) const;
  /// The same for creating the file, where anything but a full disk is an InputError.
  void check_created(bool succeeded) const;

 private:
  std::filesystem::path destination_;
  std::filesystem::path path_;
};

/// A file of bytes that has a PartialPath until commit().
class OutputFile {
 public:
  /// Throws InputError if no file can be made there. Later failures are plain Errors.
  explicit OutputFile(std::filesystem::path path);

  /// For reading, and for writing at given offsets.
  [[nodiscard]] int descriptor() const { return fileno(file_.get()); }

  void write(std::string_view bytes);
  /// Later writes replace the bytes from `offset`.
  void seek(std::uint64_t offset);
  void commit(bool durable = true);

 private:
  PartialPath partial_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace snn
