#include "io/yaml/scope.hpp"

#include <fmt/format.h>

#include "io/yaml/arithmetic.hpp"

namespace snn::yaml {

void collect_parameters(const Node& node, Names& names) {
  const std::string_view text = node.text;
  for (auto at = text.find('$'); at != std::string_view::npos; at = text.find('$', at + 1))
    names.emplace(leading_word(text.substr(at + 1)));
  for (const Node& child : node.children) collect_parameters(child, names);
}

void ExpansionBudget::spend(const Node& culprit, std::size_t text) {
  constexpr std::size_t max_bytes = std::size_t{64} << 20;
  spent_ += sizeof(Node) + culprit.text.size() + culprit.key.size() + text;
  if (spent_ <= max_bytes) return;
  culprit.place.fail(
      fmt::format("the blocks and parameters expand to more than {} MiB", max_bytes >> 20),
      "Check the numbers of repeats.");
}

void ExpansionBudget::spend_on_copy(const Node& original) {
  spend(original);
  for (const Node& child : original.children) spend_on_copy(child);
}

const Node& Scope::find(std::string_view name, const Value& reader) const {
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    if (const auto found = scope->values_.find(name); found != scope->values_.end())
      return found->second;
  }
  Keys known;
  for (const Scope* scope = this; scope != nullptr; scope = scope->outer_) {
    for (const auto& entry : scope->values_) known.push_back(entry.first);
  }
  reader.fail("unknown parameter " + excerpt(name),
              known.empty() ? R"(Give it a value under "parameters".)"
                            : fmt::format("{}Known here: {}.", suggestion(closest(name, known)),
                                          join(known)));
}

Node Scope::substitute_scalar(const Value& written) const {
  const Node& node = written.node();
  const std::string_view text = trim(node.text);
  if (text.find('$') == std::string_view::npos) return node;
  if (text.size() > 1 && text.front() == '$' && leading_word(text.substr(1)) == text.substr(1)) {
    // The copy keeps its place, so a message about it points to where the value was given.
    const Node& value = find(text.substr(1), written);
    budget_->spend_on_copy(value);
    return value;
  }
  const double result = evaluate(written, [&](std::string_view name) {
    const Node& value = find(name, written);
    budget_->spend(value);
    const std::string expected = fmt::format("a number for {}", excerpt(text));
    return Value::at(value, fmt::format("${}", name))
        .number({-largest_number, largest_number, expected});
  });
  return {.kind = Node::Kind::scalar, .place = node.place, .text = fmt::format("{}", result + 0.0)};
}

Node Scope::substitute(const Value& written) const {
  const Node& node = written.node();
  budget_->spend(node, written.path().size());
  Node result = node.kind == Node::Kind::scalar ? substitute_scalar(written)
                                                : Node{.kind = node.kind, .place = node.place};
  result.key = node.key;
  result.key_place = node.key_place;
  for (const Value& child : written.children()) result.children.push_back(substitute(child));
  return result;
}

}  // namespace snn::yaml
