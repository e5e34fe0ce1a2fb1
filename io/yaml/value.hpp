// Typed, checked access to a YAML tree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/field.hpp"
#include "io/yaml/node.hpp"
#include "io/yaml/words.hpp"

namespace snn::yaml {

using Keys = std::vector<std::string_view>;

/// A node with its key path, such as "layers[2].size". A key that is missing or null gives an
/// absent Value, which tests false and whose own keys are absent too.
class Value {
 public:
  /// With `ignored`, an unknown key of the file is noted there instead of being refused.
  explicit Value(const Node& root, std::vector<std::string>* ignored = nullptr)
      : node_(&root), path_(root.path), ignored_(ignored) {}
  /// A node outside the tree, which messages call `path`.
  static Value at(const Node& node, std::string path) {
    return {node, std::move(path), true, nullptr};
  }

  /// The same value, whose unknown keys are refused.
  [[nodiscard]] Value strict() const { return {*node_, path_, found_, nullptr}; }

  explicit operator bool() const { return found_ && node_->kind != Node::Kind::null; }
  [[nodiscard]] bool is_map() const { return found_ && node_->kind == Node::Kind::map; }
  [[nodiscard]] bool is_list() const { return found_ && node_->kind == Node::Kind::sequence; }
  [[nodiscard]] bool from_override() const { return found_ && node_->place.is_override(); }
  /// Whether a --set gave this value or any part of it.
  [[nodiscard]] bool has_override() const;
  /// "net.yaml:12", or the --set argument.
  [[nodiscard]] std::string origin() const;
  /// If the key was not found: the nearest node above it.
  [[nodiscard]] const Node& node() const { return *node_; }
  [[nodiscard]] const std::string& path() const { return path_; }

  Value operator[](std::string_view key) const;
  /// The same, but the entry of anything that is not a map is absent.
  [[nodiscard]] Value entry(std::string_view key) const;
  [[nodiscard]] std::vector<Value> items() const;
  /// The same, but a single value counts as a list of one.
  [[nodiscard]] std::vector<Value> as_list() const {
    return is_list() ? items() : std::vector{*this};
  }
  [[nodiscard]] std::vector<std::string> keys() const;
  /// The items of a list or the entries of a map, null ones too. Anything else has none.
  [[nodiscard]] std::vector<Value> children() const;

  /// Notes this key as ignored. Only for a Value that was made with such a list.
  void ignore(std::string_view hint = {}) const;

  /// Refuses any other key. `selector` is the entry, such as a layer's type, that made these keys
  /// the valid ones.
  void allow(const Keys& keys, std::span<const Synonym> synonyms = {},
             const Value* selector = nullptr) const;

  // Each of these refuses an absent value.
  [[nodiscard]] const std::string& text(std::string_view expected) const;
  [[nodiscard]] double number(const Range& range) const;
  [[nodiscard]] int integer(const Range& range) const;
  [[nodiscard]] std::uint64_t seed() const;
  [[nodiscard]] bool flag() const;
  /// The position of the value in `names`, in any letter case.
  [[nodiscard]] std::size_t choice(Words names) const;

  /// Empty unless the value is true, false, yes, no, on or off.
  [[nodiscard]] std::optional<bool> as_truth_word() const;

  [[noreturn]] void fail(std::string_view problem, std::string_view advice = {}) const;
  /// Fails with what was expected and what was found.
  [[noreturn]] void reject(std::string_view expected, std::string_view advice = {}) const;

 private:
  Value(const Node& node, std::string path, bool found, std::vector<std::string>* ignored)
      : node_(&node), path_(std::move(path)), found_(found), ignored_(ignored) {}

  [[nodiscard]] std::string path_of(std::string_view key) const;
  [[nodiscard]] std::string with_path(std::string_view problem) const;

  const Node* node_;
  std::string path_;
  bool found_ = true;
  std::vector<std::string>* ignored_;
};

/// Which of two values that disagree a message should name: `other` only if a --set gave it.
inline Value culprit(const Value& usual, const Value& other) {
  return other.from_override() && !usual.from_override() ? other : usual;
}

}  // namespace snn::yaml
