// Expands the blocks, repeats and parameters of a config into a list of plain layers.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "io/yaml/arithmetic.hpp"
#include "io/yaml/dialects.hpp"
#include "io/yaml/scope.hpp"

namespace snn::yaml {
namespace {

constexpr std::size_t max_parameters = 64;
constexpr std::size_t max_nesting = 32;
/// What the use of a block may say beside its parameters.
constexpr std::array<std::string_view, 5> keys_of_a_use{"block", "name", "from", "repeat",
                                                        "frozen"};

/// The entry of a map, which is added if the map lacks it.
Node& entry_in(Node& map, const std::string& key) {
  const auto found = std::ranges::find(map.children, key, &Node::key);
  if (found != map.children.end()) return *found;
  return map.children.emplace_back(Node{.place = map.place, .key = key, .key_place = map.place});
}

void set_word(Node& map, const std::string& key, const std::string& word) {
  Node& entry = entry_in(map, key);
  entry.kind = Node::Kind::scalar;
  entry.text = word;
}

/// The entries of `parameters`, with those that have no default.
std::vector<Value> declared(const Value& parameters) {
  if (parameters && !parameters.is_map())
    parameters.reject("a map such as {channels: null, kernel: 3}, with null for no default");
  std::vector<Value> all = parameters.children();
  if (all.size() > max_parameters)
    parameters.fail(fmt::format("there are more than {} parameters", max_parameters));
  for (const Value& parameter : all) {
    const std::string& name = parameter.node().key;
    if (name.empty() || leading_word(name) != name)
      parameter.fail("a parameter's name has only ASCII letters, digits and _");
  }
  return all;
}

void check_block(const Value& block) {
  const Node& node = block.node();
  check_name(
      Value::at({.kind = Node::Kind::scalar, .place = node.key_place, .text = node.key}, "blocks"));
  if (!block.is_map()) block.reject("a map such as {parameters: {...}, layers: [...]}");
  block.allow({"parameters", "layers"}, std::array{Synonym{"params", "parameters"}});
  require_layers(block["layers"]);
  for (const Value& parameter : declared(block["parameters"])) {
    const std::string& name = parameter.node().key;
    if (name == "type" || std::ranges::count(keys_of_a_use, name) > 0)
      parameter.fail("this key has a meaning of its own where a block is used", "Rename it.");
  }
}

/// Refuses a parameter of the config or of a block unless `used` has it, or a later one uses it.
/// Returns the names that are left for an outer scope to give.
Names check_usage(const Value& owner, Names used) {
  const Value layers = owner["layers"];
  collect_parameters(layers.node(), used);
  const std::vector<Value> parameters = owner["parameters"].children();
  for (std::size_t left = parameters.size(); left > 0; --left) {
    const Value& parameter = parameters[left - 1];
    const std::string& name = parameter.node().key;
    // A --set that changes the layers retires the parameters that the file has for them.
    const bool retired = layers.has_override() && !parameter.has_override();
    if (used.erase(name) == 0 && !retired) {
      std::vector<std::string> names = owner["parameters"].keys();
      std::erase(names, name);
      const Keys others(names.begin(), names.end());
      parameter.fail(fmt::format("this has no effect: nothing uses ${}", name),
                     suggestion(closest(name, others)) + "Remove it, or use it in a layer.");
    }
    collect_parameters(parameter.node(), used);
  }
  return used;
}

class Expansion {
 public:
  explicit Expansion(const Value& root) {
    const Value blocks = root["blocks"];
    if (blocks && !blocks.is_map()) blocks.reject("a map from names to blocks");
    for (const Value& block : blocks.children()) {
      check_block(block);
      blocks_.emplace(block.node().key, block);
    }
    for (const Value& parameter : declared(root["parameters"])) {
      if (parameter) globals_.define(parameter.node().key, globals_.substitute(parameter));
    }
    expand_list(root["layers"], globals_, {.input = "input"});
    if (layers_.empty()) root["layers"].fail("no layer is left, as all are repeated 0 times");
  }

  std::vector<Node> take_layers() { return std::move(layers_); }
  [[nodiscard]] bool has_used(const std::string& block) const { return used_.contains(block); }

 private:
  /// Where one list of layers stands in the network.
  struct Setting {
    std::string input;     ///< The full name of what it reads.
    std::string prefix{};  ///< The full name of the block's use; empty for the config's own list.
    const Node* frozen = nullptr;
  };
  /// The full name of the layer that each name of a list stands for.
  using Outputs = std::map<std::string, std::string>;

  /// Returns the full name of the list's output.
  std::string expand_list(const Value& list, const Scope& scope, const Setting& setting) {
    const std::vector<Value> items = list.items();
    Outputs outputs;
    std::vector<std::size_t> feedback;
    std::string previous = setting.input;
    for (std::size_t i = 0; i < items.size(); ++i) {
      Node node = scope.substitute(items[i]);
      node.path = items[i].path();
      const Value entry(node);
      if (!entry.is_map())
        entry.reject("a layer such as {type: dense, size: 10}, or a block such as {block: NAME}");
      const std::string own = local_name(entry, i);
      if (outputs.contains(own))
        entry["name"].fail("another layer or block of this list is named " + excerpt(own));
      // A block of one unnamed layer lends that layer its own name.
      std::string name = setting.prefix.empty() ? own : setting.prefix;
      if (!setting.prefix.empty() && (items.size() > 1 || entry["name"])) name += "-" + own;

      if (reads_later(entry)) {
        feedback.push_back(layers_.size());
      } else if (entry["from"]) {
        previous = resolve_sources(node, outputs, setting);
      }
      previous = expand_entry(node, name, {previous, setting.prefix, setting.frozen});
      outputs[own] = previous;
    }
    for (const std::size_t index : feedback) resolve_sources(layers_[index], outputs, setting);
    return previous;
  }

  static LayerType type_of(const Value& layer) {
    // The type may be there but misspelt, which is the better thing to report.
    if (!layer["type"]) {
      Fields keys = default_fields<LayerSpec>();
      for (const char* key : {"block", "repeat"}) keys.emplace_back(key, std::monostate{});
      allow_fields(layer, keys);
    }
    return static_cast<LayerType>(layer["type"].choice(layer_type_names()));
  }

  static bool reads_later(const Value& entry) {
    if (entry["block"] || definition_of(type_of(entry)).sources != Sources::one_later) return false;
    if (entry["repeat"]) entry["repeat"].fail("a layer that reads a later one cannot be repeated");
    return static_cast<bool>(entry["from"]);
  }

  [[nodiscard]] std::string local_name(const Value& entry, std::size_t index) const {
    if (const Value name = entry["name"]) return check_name(name);
    if (entry["block"]) return fmt::format("{}{}", block_of(entry).first, index + 1);
    if (const Value type = entry["type"];
        type && blocks_.contains(type.node().text) &&
        std::ranges::count(layer_type_names(), type.node().text) == 0) {
      type.fail(excerpt(type.node().text) + " is a block",
                fmt::format("Write {{block: {}}} to use it.", type.node().text));
    }
    return fmt::format("{}{}", to_string(type_of(entry)), index + 1);
  }

  [[nodiscard]] const std::pair<const std::string, Value>& block_of(const Value& use) const {
    const std::string& name = use["block"].text("the name of a block");
    if (const auto found = blocks_.find(name); found != blocks_.end()) return *found;
    Keys known;
    for (const auto& entry : blocks_) known.push_back(entry.first);
    use["block"].fail("unknown block " + excerpt(name),
                      known.empty() ? R"(Define it under "blocks".)"
                                    : fmt::format("{}The config has {}.",
                                                  suggestion(closest(name, known)), join(known)));
  }

  /// Replaces the names in `from` by full names, and returns the first. The config's own list may
  /// also give the full name of a layer within a block.
  std::string resolve_sources(Node& entry, const Outputs& outputs, const Setting& setting) {
    const Value from = Value(entry)["from"];
    std::vector<Node> sources;
    for (const Value& source : from.as_list()) {
      const std::string& name = source.text("a name, or a list of names");
      Node& resolved = sources.emplace_back(source.node());
      if (const auto found = outputs.find(name); found != outputs.end()) {
        resolved.text = found->second;
      } else if (name == "input") {
        resolved.text = setting.input;
      } else if (!setting.prefix.empty() || !names_.contains(name)) {
        Keys known{"input"};
        for (const auto& output : outputs) known.push_back(output.first);
        source.fail(
            excerpt(name) + " is not a layer that can be read here",
            fmt::format("{}Choose from {}.", suggestion(closest(name, known)), join(known)));
      }
      budget_.spend(resolved);
    }
    if (sources.empty() || (sources.size() > 1 && Value(entry)["block"]))
      from.reject("one name", "A block reads one input. Join several first, by sum or concat.");
    Node& written = entry_in(entry, "from");
    written.kind = Node::Kind::sequence;
    written.children = std::move(sources);
    return written.children.front().text;
  }

  /// Each repeat reads the one before it. Without any, the entry stands for its input.
  std::string expand_entry(const Node& node, const std::string& name, Setting setting) {
    const Value entry(node);
    const Value repeat = entry["repeat"];
    const bool numbered = static_cast<bool>(repeat);
    const int repeats = numbered ? repeat.integer(integers(0, max_layers)) : 1;
    if (entry["frozen"]) setting.frozen = &entry["frozen"].node();
    if (entry["block"]) used_.insert(block_of(entry).first);
    for (int i = 0; i < repeats; ++i) {
      setting.prefix = numbered ? fmt::format("{}_{}", name, i + 1) : name;
      budget_.spend_on_copy(node);
      budget_.spend(node, setting.prefix.size() + setting.input.size());
      setting.input =
          entry["block"] ? expand_block(entry, setting) : add_layer(node, setting, i > 0);
    }
    return setting.input;
  }

  std::string expand_block(const Value& use, const Setting& setting) {
    const auto& [name, block] = block_of(use);
    const bool recursive = std::ranges::count(open_, name) > 0;
    open_.push_back(name);
    if (recursive)
      use["block"].fail(fmt::format("a block contains itself: {}", fmt::join(open_, " > ")));
    if (open_.size() > max_nesting)
      use["block"].fail(fmt::format("blocks are nested more than {} deep", max_nesting));
    std::string output = expand_list(block["layers"], bind(use, block), setting);
    open_.pop_back();
    return output;
  }

  /// A default may use the parameters before it, and those of the config.
  Scope bind(const Value& use, const Value& block) {
    const std::vector<Value> parameters = block["parameters"].children();
    Keys keys(keys_of_a_use.begin(), keys_of_a_use.end());
    for (const Value& parameter : parameters) keys.push_back(parameter.node().key);
    const Value selector = use["block"];
    use.allow(keys, std::array{Synonym{"times", "repeat"}}, &selector);
    Scope scope(budget_, &globals_);
    for (const Value& parameter : parameters) {
      const std::string& name = parameter.node().key;
      if (!use[name] && !parameter)
        use[name].reject(fmt::format("a value, as block {} has no default", excerpt(open_.back())));
      scope.define(name, scope.substitute(use[name] ? use[name] : parameter));
    }
    return scope;
  }

  /// `setting.prefix` is the layer's full name, which is returned.
  std::string add_layer(const Node& written, const Setting& setting, bool is_later_repeat) {
    const Value entry(written);
    if (std::ssize(layers_) == max_layers) {
      entry.fail(fmt::format("the network expands to more than {} layers", max_layers),
                 "Check the numbers of repeats.");
    }
    if (is_later_repeat && entry["from"].is_list() && entry["from"].children().size() > 1)
      entry["repeat"].fail("a layer that reads several others cannot be repeated");
    Node layer = written;
    std::erase_if(layer.children, [&](const Node& child) {
      return child.key == "repeat" || (child.key == "from" && is_later_repeat);
    });
    set_word(layer, "name", setting.prefix);
    if (!Value(layer)["from"] && setting.input != last_) set_word(layer, "from", setting.input);
    if (setting.frozen != nullptr) entry_in(layer, "frozen") = *setting.frozen;
    layers_.push_back(std::move(layer));
    names_.insert(setting.prefix);
    return last_ = setting.prefix;
  }

  ExpansionBudget budget_;
  Scope globals_{budget_};
  std::map<std::string, Value> blocks_;
  std::vector<std::string> open_;  ///< The blocks that are being expanded, from the outermost.
  Names used_;
  std::vector<Node> layers_;
  Names names_;  ///< Of layers_.
  std::string last_ = "input";
};

bool has_blocks(const Value& root) {
  return root["blocks"] || root["parameters"] ||
         std::ranges::any_of(root["layers"].children(), [](const Value& layer) {
           return layer.entry("block") || layer.entry("repeat");
         });
}

}  // namespace

std::vector<std::string> expand_blocks(Node& tree) {
  const Value root(tree);
  check_root(root);
  if (!has_blocks(root)) return {};
  require_layers(root["layers"]);
  Expansion expansion(root);
  std::vector<std::string> warnings;
  Names used_by_blocks;
  for (const Value& block : root["blocks"].children()) {
    used_by_blocks.merge(check_usage(block, {}));
    if (expansion.has_used(block.node().key)) continue;
    if (block.has_override()) block.fail("this has no effect: no layer uses the block");
    if (root["layers"].has_override() || root["parameters"].has_override()) continue;
    warnings.push_back(
        fmt::format("{}: no layer uses the block {}.", block.origin(), excerpt(block.node().key)));
  }
  check_usage(root, std::move(used_by_blocks));
  entry_in(tree, "layers").children = expansion.take_layers();
  return warnings;
}

}  // namespace snn::yaml
