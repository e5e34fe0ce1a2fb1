#include "io/yaml/node.hpp"

#include <fmt/format.h>
#include <yaml-cpp/anchor.h>
#include <yaml-cpp/emitterstyle.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <cstddef>
#include <map>
#include <optional>
#include <sstream>
#include <utility>

#include "io/yaml/words.hpp"
#include "snn/error.hpp"

namespace snn::yaml {
namespace {

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_tree_bytes = std::size_t{128} << 20;

std::size_t bytes_of(const Node& node) {
  std::size_t bytes = sizeof(Node) + node.text.size() + node.key.size();
  for (const Node& child : node.children) bytes += bytes_of(child);
  return bytes;
}

Place place_of(const YAML::Mark& mark, const Place& start) {
  if (start.is_override() || mark.is_null()) return start;
  return {start.source, mark.line + 1, mark.column + 1};
}

/// Refuses repeated keys, and replaces `<<` by those of its entries that the map lacks.
void finish_map(Node& map) {
  std::map<std::string, Place> seen;
  for (const Node& entry : map.children) {
    const auto [first, is_new] = seen.emplace(entry.key, entry.key_place);
    if (is_new) continue;
    entry.key_place.fail(
        fmt::format("duplicate key {}", excerpt(entry.key)),
        fmt::format("It is also at {}. Keep one of the two.", first->second.text()));
  }
  if (!seen.contains("<<")) return;

  std::vector<Node> sources;
  for (Node& entry : std::exchange(map.children, {})) {
    if (entry.key != "<<") {
      map.children.push_back(std::move(entry));
    } else if (entry.kind == Node::Kind::sequence) {
      sources = std::move(entry.children);
    } else {
      sources.push_back(std::move(entry));
    }
  }
  for (Node& source : sources) {
    if (source.kind != Node::Kind::map) source.place.fail("\"<<\" takes a map or a list of maps");
    for (Node& entry : source.children) {
      if (seen.emplace(entry.key, entry.key_place).second) map.children.push_back(std::move(entry));
    }
  }
}

/// Works on the parser's events because YAML::Node shares aliased nodes and hides repeated keys.
class TreeBuilder final : public YAML::EventHandler {
 public:
  explicit TreeBuilder(Place start) : start_(std::move(start)) {}

  Node take_root() { return root_ ? std::move(*root_) : Node{.place = start_}; }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add(make(Node::Kind::null, mark), anchor);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& value) override {
    add(make(Node::Kind::scalar, mark, value), anchor);
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Place place = place_of(mark, start_);
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) place.fail("an alias refers to a value that contains it");
    spend(bytes_of(found->second), place);
    Node copy = found->second;
    copy.place = place;
    add(std::move(copy), YAML::NullAnchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(make(Node::Kind::sequence, mark), anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(make(Node::Kind::map, mark), anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Unfinished {
    Node node;
    YAML::anchor_t anchor;
    std::optional<Node> key{};  ///< Of a map: the key that waits for its value.
  };

  void spend(std::size_t bytes, const Place& place) {
    spent_ += bytes;
    if (spent_ <= max_tree_bytes) return;
    place.fail(fmt::format("the config, with any aliases expanded, takes more than {} MiB",
                           max_tree_bytes >> 20));
  }

  Node make(Node::Kind kind, const YAML::Mark& mark, const std::string& text = {}) {
    Node node{.kind = kind, .place = place_of(mark, start_), .text = text};
    spend(bytes_of(node), node.place);
    return node;
  }

  void open(Node node, YAML::anchor_t anchor) {
    if (open_.size() == max_depth) {
      node.place.fail(fmt::format("maps and lists are nested more than {} deep", max_depth));
    }
    open_.push_back({std::move(node), anchor});
  }

  void close() {
    Unfinished last = std::move(open_.back());
    open_.pop_back();
    if (last.node.kind == Node::Kind::map) finish_map(last.node);
    add(std::move(last.node), last.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      spend(bytes_of(node), node.place);
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      add_document(std::move(node));
      return;
    }
    Unfinished& parent = open_.back();
    if (parent.node.kind == Node::Kind::sequence) {
      parent.node.children.push_back(std::move(node));
    } else if (parent.key) {
      node.key = canonical_key(parent.key->text);
      node.key_place = parent.key->place;
      parent.key.reset();
      parent.node.children.push_back(std::move(node));
    } else {
      if (node.kind != Node::Kind::scalar) node.place.fail("expected a word as the key");
      parent.key = std::move(node);
    }
  }

  void add_document(Node node) {
    // Empty documents, as after a closing `---`, are harmless. But yaml-cpp finds no end of them
    // at a stray comma.
    constexpr int max_documents = 8;
    if (++documents_ > max_documents) node.place.fail("invalid YAML: unexpected character");
    if (node.kind == Node::Kind::null) return;
    if (root_) {
      node.place.fail("a second YAML document begins here",
                      "A config is one document. Check the indentation, and remove any \"---\".");
    }
    root_ = std::move(node);
  }

  Place start_;
  std::vector<Unfinished> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::optional<Node> root_;
  std::size_t spent_ = 0;
  int documents_ = 0;
};

/// Slips of typing and pasting that yaml-cpp reports as something else, on that line or later.
void refuse_stray_characters(const std::string& text, const Place& fault) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 1; number <= fault.line && std::getline(lines, line); ++number) {
    const std::string_view code = std::string_view(line).substr(0, line.find('#'));
    const auto at = [&](std::size_t offset) {
      return Place{fault.source, number, static_cast<int>(offset) + 1};
    };
    const std::size_t content = code.find_first_not_of(" \t-");
    if (content == std::string_view::npos) continue;
    if (const std::size_t tab = code.find('\t'); tab < content) {
      at(tab).fail("the line is indented with a tab",
                   "YAML allows only spaces there. Replace the tabs.");
    }
    if (const std::size_t space = code.find("\xC2\xA0"); space != std::string_view::npos) {
      at(space).fail("this is a no-break space", "Replace it with a plain space.");
    }
    if (code.starts_with("```")) at(0).fail("this is a Markdown code fence", "Remove the fences.");
  }
}

}  // namespace

std::string Place::text() const {
  return is_override() ? *source : fmt::format("{}:{}:{}", *source, line, column);
}

void Place::fail(std::string_view problem, std::string_view advice) const {
  throw InputError(
      fmt::format("{}: {}{}{}", text(), problem, advice.empty() ? "" : "\n  ", advice));
}

std::string canonical_key(std::string_view key) {
  std::string lower = lower_case(key);
  return lower == "true" || lower == "false" ? lower : std::string(key);
}

Node parse_document(const std::string& text, const Place& start) {
  std::istringstream stream(text);
  TreeBuilder builder(start);
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    const Place place = place_of(error.mark, start);
    refuse_stray_characters(text, place);
    place.fail("invalid YAML: " + error.msg,
               "Check the indentation, brackets and quotes up to here, and that a space follows "
               "each colon.");
  }
  return builder.take_root();
}

}  // namespace snn::yaml
