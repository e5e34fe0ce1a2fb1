// The folder in which loaded data sets and unpacked archives wait for the next run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "core/output_file.hpp"
#include "datasets/cache/key.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// Several processes may share the folder, and anything in it may be deleted between runs.
class Cache {
 public:
  /// If it is not `enabled`, or cannot be written, nothing outlasts this object.
  explicit Cache(bool enabled);

  /// `load` calls it on the input of each sample once that is final, from any thread.
  using Keep = std::function<void(SpikeList&)>;
  /// The stored data set, or else that from `load`, which is then stored.
  Dataset get(const CacheKey& key, const std::function<Dataset(const Keep&)>& load);
  /// A folder with the archive's content.
  std::filesystem::path unpack(const std::filesystem::path& archive);

 private:
  [[nodiscard]] bool writable() const;
  /// Removes what was used longest ago, until the rest is within the limit.
  void prune() const;

  std::filesystem::path folder_;  ///< Empty if it is not enabled.
  std::uint64_t limit_bytes_ = 0;
  std::optional<PartialPath> scratch_;  ///< For archives that cannot be unpacked into the folder.
};

}  // namespace snn
