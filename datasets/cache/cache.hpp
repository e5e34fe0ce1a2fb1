// The folder in which loaded data sets and unpacked archives wait for the next run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>

#include "core/output_file.hpp"
#include "snn/data_spec.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// A digest of all that a result depends on: this code, settings, and the state of files.
class CacheKey {
 public:
  CacheKey();

  template <class... Scalars>
    requires(std::is_scalar_v<Scalars> && ...)
  void add(const Scalars&... numbers) {
    (bytes_.append(reinterpret_cast<const char*>(&numbers), sizeof(numbers)), ...);
  }
  void add_text(const std::string& text);
  void add_settings(const DataSpec& data, const InputSpec& input, const Shape& output);
  /// Its name, size and inode, and when its content and its status last changed. No program can set
  /// the last of these back.
  void add_file(const std::string& path);

  /// A file that is written twice within one tick of its clock looks unchanged. This waits for the
  /// tick to pass, or returns false if that would take long.
  [[nodiscard]] bool settle() const;
  [[nodiscard]] std::string digest() const;

 private:
  void add_signal_settings(const FrontEnd& front_end, const SignalSpec& signal);

  std::string bytes_;
  double settled_at_ = 0;  ///< In seconds of Unix time.
};

/// Several processes may share the folder, and anything in it may be deleted between runs.
class Cache {
 public:
  /// If it is not `enabled`, or cannot be written, nothing outlasts this object.
  explicit Cache(bool enabled);

  /// `load` calls it on each sample once its input is final, from any thread.
  using Keep = std::function<void(Sample&)>;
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
