// Writing HDF5 files, whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snn/model.hpp"

namespace snn::hdf5 {

/// Writes a new file, which commit() renames to `path` and the destructor otherwise removes.
/// Groups are created as names need them, and every byte that matters has a checksum. Each call
/// takes the lock on HDF5.
class Writer {
 public:
  /// Throws InputError if no file can be made there. Later failures are plain Errors.
  explicit Writer(const std::filesystem::path& path);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  void write_attribute(const std::string& name, std::string_view text);
  void write_attribute(const std::string& name, std::int64_t number);
  void write_attribute(const std::string& name, double number);

  /// T is one of the types of File::read.
  template <class T>
  void write(const std::string& name, const std::vector<std::int64_t>& shape,
             std::span<const T> values);
  template <class T>
  void write_scalar(const std::string& name, T value) {
    write<T>(name, {1}, {&value, 1});
  }
  void write_array(const std::string& name, const Array& array);
  void write_texts(const std::string& name, const std::vector<std::string>& texts);

  // As h5py writes them, for the formats of other tools. An empty shape is a scalar.
  void write_strings(const std::string& name, const std::vector<std::int64_t>& shape,
                     const std::vector<std::string>& texts);
  /// One ASCII string, padded with zeros.
  void write_padded(const std::string& name, std::string text, std::size_t width);
  void write_flag(const std::string& name, bool flag);
  /// A new group whose members h5py lists in the order in which they are made, and not by name.
  void create_ordered_group(const std::string& name);

  /// Lengthens a compressed dataset along its first axis. The first call creates it.
  void append(const std::string& name, const Array& rows);
  /// The same for a list of int64_t or uint16_t, which stays empty if the first call has none.
  template <class T>
  void append(const std::string& name, std::span<const T> values);

  /// Puts the file in place once it is on the disk. Nothing may be written afterwards.
  void commit();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace snn::hdf5
