#pragma once

#include <string>
#include <type_traits>

#include "snn/data_spec.hpp"

namespace snn {

/// A digest of all that a result depends on: this code, settings, and the state of files.
class CacheKey {
 public:
  CacheKey();

  template <class... Numbers>
    requires(std::is_scalar_v<Numbers> && ...)
  void add(const Numbers&... numbers) {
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
  std::string bytes_;
  double settled_at_ = 0;  ///< In seconds of Unix time.
};

}  // namespace snn
