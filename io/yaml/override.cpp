// --set key.path=value
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <utility>

#include "io/yaml/node.hpp"
#include "io/yaml/words.hpp"

namespace snn::yaml {
namespace {

constexpr std::size_t max_path_steps = 32;

/// "layers[0].size" and "layers.0.size" both give layers, 0, size. Empty if malformed.
std::vector<std::string> split_path(std::string_view path) {
  std::vector<std::string> steps(1);
  bool in_brackets = false;
  char previous = '.';
  for (const char c : path) {
    if (c == '.' || c == '[') {
      if (in_brackets) return {};
      in_brackets = c == '[';
      steps.emplace_back();
    } else if (c == ']') {
      if (!std::exchange(in_brackets, false)) return {};
    } else {
      if (previous == ']') return {};
      steps.back() += c;
    }
    previous = c;
  }
  const bool has_gap = std::ranges::find(steps, "") != steps.end();
  if (in_brackets || has_gap || steps.size() > max_path_steps) return {};
  return steps;
}

Node& item_of(Node& list, const std::string& step, const std::string& path, const Place& place) {
  std::size_t index = 0;
  const char* end = step.data() + step.size();
  const auto [stop, error] = std::from_chars(step.data(), end, index);
  if (error != std::errc{} || stop != end || index >= list.children.size()) {
    place.fail(fmt::format("{} has no item {}", path, excerpt(step)),
               fmt::format("It is a list of {}, counted from 0.", list.children.size()));
  }
  return list.children[index];
}

Node& entry_of(Node& map, const std::string& step, const Place& place) {
  if (map.kind == Node::Kind::null) {
    map.kind = Node::Kind::map;
    map.place = place;
  }
  const std::string key = canonical_key(step);
  for (Node& entry : map.children) {
    if (entry.key == key) return entry;
  }
  return map.children.emplace_back(Node{.place = place, .key = key, .key_place = place});
}

}  // namespace

void apply_override(Node& root, const std::string& assignment) {
  const Place place{std::make_shared<const std::string>("--set " + assignment)};
  const std::size_t equals = assignment.find('=');
  const auto steps = split_path(trim(std::string_view(assignment).substr(0, equals)));
  if (equals == std::string::npos || steps.empty()) {
    place.fail("expected key.path=value", "For example: --set training.epochs=20");
  }
  const std::string text = assignment.substr(equals + 1);
  if (trim(text).empty()) {
    place.fail("the value is missing", "To return a key to its default, set it to null.");
  }

  Node* parent = &root;
  Node* node = &root;
  std::string path;
  for (const std::string& step : steps) {
    if (node->kind == Node::Kind::scalar) {
      place.fail(fmt::format("{} is the single value {}, with no keys", path, excerpt(node->text)),
                 fmt::format("Replace it whole: --set '{}=...'", path));
    }
    parent = node;
    node = node->kind == Node::Kind::sequence ? &item_of(*node, step, path, place)
                                              : &entry_of(*node, step, place);
    path += (path.empty() ? "" : ".") + step;
  }
  Node value = parse_document(text, place);
  // Null removes an entry that has a value. A new key stays, so that a misspelt one is reported.
  if (value.kind == Node::Kind::null && node->kind != Node::Kind::null &&
      parent->kind == Node::Kind::map) {
    parent->children.erase(parent->children.begin() + (node - parent->children.data()));
    return;
  }
  value.key = std::move(node->key);
  value.key_place = place;
  *node = std::move(value);
}

}  // namespace snn::yaml
