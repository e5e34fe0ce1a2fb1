// Files for tests: reference data, scratch folders and error messages.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "snn/error.hpp"

namespace snn::test {

/// The repository: SNN_SOURCE_DIR if set, else where the tests were built from.
std::filesystem::path source_dir();
/// The reference data: SNN_TEST_DATA if set, else ../shared/data beside the repository.
std::filesystem::path data_dir();
/// Why a test that needs this part of it is skipped. With SNN_REQUIRE_DATA set, the test also
/// fails.
std::string data_absence(const std::filesystem::path& relative);

/// A file or folder in tests/fixtures.
inline std::filesystem::path fixture(const std::string& name) {
  return source_dir() / "tests/fixtures" / name;
}

std::string read_file(const std::filesystem::path& path);

/// A .npy file of floats. `shape` is a tuple, such as "(3, 1)".
inline std::string npy_bytes(const std::string& shape, const std::vector<float>& values) {
  std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': " + shape + "}";
  header.resize(117, ' ');
  return std::string("\x93NUMPY\1\0\x76\0", 10) + header + '\n' +
         std::string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
}

/// A new folder, removed with the object.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file, and the folders above it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes);

 private:
  std::filesystem::path path_;
};

/// The message of the InputError that `action` throws.
template <class Action>
std::string input_error(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(no InputError was thrown)";
}

}  // namespace snn::test

#define SNN_REQUIRE_DATA(relative)                                  \
  if (!std::filesystem::exists(snn::test::data_dir() / (relative))) \
  GTEST_SKIP() << snn::test::data_absence(relative)
