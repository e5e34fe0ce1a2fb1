// A loaded data set as one file, whose spikes or numbers are used where they lie.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "core/output_file.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Takes the inputs of samples as they are made, so that memory never holds them twice.
class PackedWriter {
 public:
  /// Throws Error if no file can be made there.
  PackedWriter(const std::filesystem::path& path, std::uint64_t max_bytes);

  /// Moves the spikes or the numbers into the file and leaves the sample a view of them, unless
  /// they cannot be written. Several threads may call it.
  void keep(Sample& sample);
  /// Every input must have been kept. Throws Error if the file is not complete.
  void commit(const Dataset& dataset);

 private:
  OutputFile file_;
  std::uint64_t max_bytes_;
  std::shared_ptr<void> mapping_;
  std::atomic<std::uint64_t> end_;
  std::atomic<int> failure_ = 0;  ///< As errno.
};

/// Empty if the file is absent, damaged or of another version.
std::optional<Dataset> read_packed(const std::filesystem::path& path);
/// The same for a file's bytes, which are aligned to 8 and live as long as `owner`.
std::optional<Dataset> view_packed(std::span<char> bytes, const std::shared_ptr<void>& owner);

}  // namespace snn
