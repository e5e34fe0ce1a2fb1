#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace snn {

/// A file open for reading, which its copies share. Every failure is an InputError that names it.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  /// A file that is only in memory.
  InputFile(std::string name, std::string bytes);

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::uint64_t size() const;
  /// The end of the last read, which shows how far a reader has come.
  [[nodiscard]] std::uint64_t position() const;

  /// Fills `buffer` from `offset`, and returns the count, which is less at the end of the file.
  [[nodiscard]] std::size_t read(std::uint64_t offset, std::span<char> buffer) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace snn
