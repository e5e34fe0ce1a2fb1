// Labels, groups and splits from the names of files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datasets/listing/file_finder.hpp"
#include "snn/data_spec.hpp"

namespace snn {

/// Such as "{label}_{speaker}_{take}". With slashes, it also covers the folders above a file.
class NamePattern {
 public:
  /// Throws InputError if the text is not a pattern.
  explicit NamePattern(const std::string& text);

  [[nodiscard]] bool has(const std::string& field) const;
  /// The values by field, if the end of the path matches, with or without its suffix.
  using Values = std::map<std::string, std::string>;
  [[nodiscard]] std::optional<Values> match(const std::string& path) const;

 private:
  struct Field {
    std::string name;
    bool is_wide = false;  ///< Whether it may hold the pattern's separators.
    std::string after{};   ///< The text that follows it.
  };
  void add(const Field& field, const std::string& text);
  bool match_from(std::size_t index, std::string_view rest, Values& values) const;

  std::string start_;
  std::vector<Field> fields_;
  std::string separators_ = "/";
  std::ptrdiff_t slashes_ = 0;
};

/// Throws InputError if DataSpec::pattern and the keys that refer to it do not go together.
void check_pattern(const DataSpec& data);

/// Gives the entries what DataSpec::pattern finds in their names. Those that it does not match are
/// left out, with a warning.
void apply_pattern(const DataSpec& data, std::vector<Entry>& entries,
                   std::vector<std::string>& warnings);
/// Afterwards, for the training data: sets the split of those that DataSpec::validation_where or
/// test_where chooses.
void choose_splits(const DataSpec& data, std::vector<Entry>& entries);

}  // namespace snn
