#include "io/yaml/words.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace snn::yaml {
namespace {

constexpr std::size_t longest_word = 60;

/// Insertions, deletions, replacements and swaps of neighbours that turn a into b.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector cost(a.size() + 1, std::vector<std::size_t>(b.size() + 1));
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      const std::size_t replace = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replace, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string fold(std::string_view word) {
  std::string result = lower_case(word);
  std::erase_if(result, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return result;
}

std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, longest_word));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  return '"' + shown + (text.size() > longest_word ? "...\"" : "\"");
}

std::string join(Words words) { return fmt::to_string(fmt::join(words, ", ")); }

std::string suggestion(std::string_view word) {
  return word.empty() ? "" : fmt::format("Did you mean \"{}\"? ", word);
}

std::string_view closest(std::string_view typed, Words valid, std::span<const Synonym> synonyms) {
  const std::string word = fold(typed.substr(0, longest_word));
  std::string_view best;
  double best_share = 1;
  const auto consider = [&](std::string_view spelling, std::string_view meaning) {
    const std::string other = fold(spelling);
    double share = static_cast<double>(edit_distance(word, other)) /
                   static_cast<double>(std::max({word.size(), other.size(), std::size_t{1}}));
    // A word with its unit left off, or with something appended, is just close enough.
    constexpr double widest_share = 0.4;
    const bool extends = word.size() > 1 && (word.starts_with(other) || other.starts_with(word));
    if (extends) share = std::min(share, widest_share);
    if (share <= widest_share && share < best_share) {
      best = meaning;
      best_share = share;
    }
  };
  for (const std::string_view candidate : valid) consider(candidate, candidate);
  for (const Synonym& synonym : synonyms) {
    if (std::ranges::find(valid, synonym.valid) == valid.end()) continue;
    consider(synonym.foreign, synonym.valid);
  }
  return best;
}

}  // namespace snn::yaml
