// A YAML document as a tree of plain values that remember where they were written.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace snn::yaml {

/// A position in a file, or a --set argument.
struct Place {
  std::shared_ptr<const std::string> source{};
  int line = 0;  ///< From 1; 0 in a --set.
  int column = 0;

  [[nodiscard]] bool is_override() const { return line == 0; }
  /// "net.yaml:14:7", or the whole --set argument.
  [[nodiscard]] std::string text() const;
  /// Throws InputError. `advice` goes on a line of its own.
  [[noreturn]] void fail(std::string_view problem, std::string_view advice = {}) const;
};

/// Aliases are expanded into copies, so a change to one node never shows in another.
struct Node {
  enum class Kind : std::uint8_t { null, scalar, sequence, map };

  Kind kind = Kind::null;
  Place place{};
  std::string text{};  ///< Of a scalar.
  std::vector<Node> children{};
  std::string key{};  ///< Of an entry of a map.
  Place key_place{};
  std::string path{};  ///< Where it was written, if it has been moved, as a layer of a block is.
};

/// Parses one document in UTF-8 that begins at `start`.
Node parse_document(const std::string& text, const Place& start);

/// Applies "key.path=value".
void apply_override(Node& root, const std::string& assignment);

/// YAML reads `True` and `true` as the same key; every other key is returned unchanged.
std::string canonical_key(std::string_view key);

}  // namespace snn::yaml
