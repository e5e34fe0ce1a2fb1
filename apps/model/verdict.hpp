// What the replay of an export found, and how it is printed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/model/replay.hpp"

namespace snn::app {

struct Verdict {
  std::string file;
  Target target = Target::slayer;
  bool generated = false;
  bool converted = false;  ///< Whether the rows are of the model in integers, and not as given.
  std::size_t replayed = 0;
  std::vector<Agreement> rows{};
  /// The same for a NIR reader that takes no notice of the metadata, where that would differ.
  std::optional<std::vector<Agreement>> plain{};
  std::optional<Answers> before{};  ///< Of the model as it was given, and of the file.
  std::optional<Answers> after{};
};

/// Of all layers together.
Agreement total(const std::vector<Agreement>& rows);
bool agrees(const std::vector<Agreement>& rows);
/// Never rounded up to 100.
std::string format_share(const Agreement& row);

void print_verdict(const Verdict& verdict, bool json);

}  // namespace snn::app
