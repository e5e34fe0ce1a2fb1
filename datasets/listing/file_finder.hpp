#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datasets/listing/entry.hpp"

namespace snn {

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
