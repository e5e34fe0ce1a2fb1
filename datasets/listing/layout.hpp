// Finding the splits of a data set in folders and archives, as it is distributed.
#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datasets/cache/cache.hpp"
#include "datasets/listing/file_finder.hpp"

namespace snn {

/// The split, as an index of split_keys, that a name such as "Train" or "shd_test.h5" ends in.
std::optional<std::size_t> split_named(const std::string& name);

/// Such as README.txt and N-Caltech101's folder of annotations.
bool is_about_the_data(const std::string& name);

/// Looks into archives as if they were folders, by unpacking them into the cache.
class Explorer {
 public:
  Explorer(Cache& cache, SampleKind kind) : cache_(cache), kind_(kind) {}

  [[nodiscard]] const SampleKind& kind() const { return kind_; }

  /// What a folder holds, by name without an archive's suffix. What is unpacked hides its archive.
  static std::map<std::string, std::filesystem::path> parts(const std::filesystem::path& folder);

  enum Depth : std::uint8_t { above_classes, innermost };
  /// Unpacks an archive, and goes through folders that only wrap another, or one file of samples.
  std::filesystem::path open(std::filesystem::path path, Depth depth);

  struct Splits {
    std::filesystem::path folder;                  ///< Which the samples of lists are relative to.
    std::array<std::filesystem::path, 3> sources;  ///< Empty for a split that is not there.
    std::vector<std::string> warnings{};
  };
  /// Finds those that `data` names or, if it names no training data, those that its path holds.
  Splits find(const DataSpec& data);
  /// The splits that find() would find by itself. The training data is `root` if that is taken for
  /// class folders.
  Splits discover(const std::filesystem::path& root);

 private:
  [[nodiscard]] bool holds_samples(const std::filesystem::path& folder) const;
  /// The one folder or archive in a folder, opened; empty unless there is just one.
  std::filesystem::path inner(const std::filesystem::path& folder);
  std::filesystem::path locate(std::filesystem::path& folder, const std::filesystem::path& source);
  [[nodiscard]] Splits named_splits(const std::filesystem::path& at) const;
  /// The split that a file of signals names in any word, as "train_samples.npy" does.
  [[nodiscard]] std::map<std::string, std::size_t> split_files(
      const std::filesystem::path& at) const;
  /// The folder that data.path stands for and, unless training data is named, the splits in it.
  Splits open_path(const DataSpec& data);

  Cache& cache_;
  SampleKind kind_;
  bool has_pattern_ = false;
};

inline constexpr std::array<std::string_view, 3> split_keys{"data.train", "data.validation",
                                                            "data.test"};

/// For a fraction of the validation (1) or test (2) split, which the data has in `source`.
[[noreturn]] void refuse_fraction(std::size_t split, const std::filesystem::path& source);

inline bool is_given(const SplitSpec& split) {
  return !split.source.empty() || !split.samples.empty();
}

}  // namespace snn
