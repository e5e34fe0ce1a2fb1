#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/pipeline/cut.hpp"

namespace snn {

/// A sample that has been found but not read, wherever it was listed.
struct Entry {
  std::string input;
  int label = -1;
  std::filesystem::path target{};
  std::string origin{};  ///< Where it was listed, such as "train.txt:12", for error messages.
  std::vector<double> values{};
  std::optional<Clip> clip{};
  std::string class_name{};  ///< Until the names of all splits are known and give the label.
  bool named_by_folder = false;
  std::optional<std::size_t> split{};  ///< If a column of its list says which.
  std::string group{};  ///< From a column of its list, or the person that a public data set names.
  bool group_is_listed = false;  ///< A public data set may have a person in two splits; a list not.
};

/// What the samples of a data set are.
struct SampleKind {
  std::string_view noun;
  std::span<const std::string_view> suffixes;  ///< In the order in which a list tries them.

  [[nodiscard]] bool matches(std::string_view name) const;
  /// Such as ".bs2, .bin", for messages.
  [[nodiscard]] std::string suffix_list() const;
};

SampleKind recordings_kind();

}  // namespace snn
