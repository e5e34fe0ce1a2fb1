// The files of samples: which names they may have, and where they are.
#pragma once

#include <filesystem>
#include <map>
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
  /// Whether files may lie at any depth of a folder, since their labels need not be its name.
  bool loose = false;

  [[nodiscard]] bool matches(std::string_view name) const;
  /// Such as ".bs2, .bin", for messages.
  [[nodiscard]] std::string suffix_list() const;
};

SampleKind recordings_kind();

/// Finds the files that people name: with or without a suffix, with Windows' slashes and, as on
/// Windows and macOS, in any letter case.
class FileFinder {
 public:
  /// The folders are tried in turn.
  FileFinder(std::vector<std::filesystem::path> folders, SampleKind kind);

  std::optional<std::filesystem::path> sample(const std::string& id);
  /// A file or folder by its whole name. If there is none, where it was first looked for.
  std::filesystem::path exactly(const std::string& name);

  [[nodiscard]] const SampleKind& kind() const { return kind_; }

 private:
  std::optional<std::filesystem::path> in_any_case(std::filesystem::path folder,
                                                   const std::filesystem::path& name);
  std::optional<std::filesystem::path> search(const std::filesystem::path& folder,
                                              const std::string& id, bool any_case);

  std::vector<std::filesystem::path> folders_;
  SampleKind kind_;
  std::map<std::filesystem::path, std::map<std::string, std::string>> names_;  ///< By normal form.
};

/// "1.000" and "1,000" are one in some countries and a thousand in others.
bool may_group_thousands(std::string_view id);

}  // namespace snn
