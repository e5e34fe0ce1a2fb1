// Reading HDF5 files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/hdf5/lock.hpp"
#include "snn/model.hpp"

namespace snn::hdf5 {

class Handle;

/// A file open for reading. Names are paths from the root, such as "layer/2/weight", and
/// attributes are those of the root. Every failure is an InputError that names the file. Each
/// call takes the lock on HDF5.
class File {
 public:
  static File open(const std::filesystem::path& path);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Whether there is a dataset or a group of this name.
  [[nodiscard]] bool has(const std::string& name) const;
  /// The datasets at any depth below a group, named from it. None if the group is absent.
  [[nodiscard]] std::vector<std::string> datasets(const std::string& group) const;

  /// The groups and datasets directly in a group, in order of name.
  [[nodiscard]] std::vector<std::string> members(const std::string& group) const;
  [[nodiscard]] bool holds_text(const std::string& name) const;

  /// For reading it in parts with the C API, under a ReadLock. Elements of variable length must go
  /// through read_variable_length().
  [[nodiscard]] Handle dataset(const std::string& name) const;
  /// Empty for a scalar.
  [[nodiscard]] std::vector<std::int64_t> shape(const std::string& name) const;
  /// Any numeric dataset, converted to float, double, int64_t, uint64_t or uint8_t.
  template <class T>
  [[nodiscard]] std::vector<T> read(const std::string& name) const;
  template <class T>
  [[nodiscard]] T read_scalar(const std::string& name) const {
    const std::vector<T> values = read<T>(name);
    if (values.size() != 1) fail(name, "should hold one number");
    return values.front();
  }
  [[nodiscard]] Array read_array(const std::string& name) const;
  /// Strings of fixed or variable length.
  [[nodiscard]] std::vector<std::string> read_texts(const std::string& name) const;
  [[nodiscard]] std::string read_text(const std::string& name) const;

  [[nodiscard]] bool has_attribute(const std::string& name) const;
  [[nodiscard]] std::string read_text_attribute(const std::string& name) const;
  [[nodiscard]] double read_number_attribute(const std::string& name) const;

  /// Throws InputError: `FILE: "NAME" PROBLEM`.
  [[noreturn]] void fail(const std::string& name, std::string_view problem) const;

 private:
  File(std::filesystem::path path, Handle file);

  std::filesystem::path path_;
  std::shared_ptr<const Handle> file_;
};

}  // namespace snn::hdf5
