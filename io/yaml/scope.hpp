// The parameters of a config or of one use of a block, and their substitution into YAML.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "io/yaml/value.hpp"

namespace snn::yaml {

using Names = std::set<std::string, std::less<>>;

/// Adds the name of each $parameter in `node`.
void collect_parameters(const Node& node, Names& names);

/// Stops a small file from expanding into a huge one.
class ExpansionBudget {
 public:
  /// For a node without its children, and `text` more bytes. Fails at `culprit` once all is spent.
  void spend(const Node& culprit, std::size_t text = 0);
  /// For a node with all that is in it.
  void spend_on_copy(const Node& original);

 private:
  std::size_t spent_ = 0;
};

class Scope {
 public:
  /// A name that this scope lacks is looked up in `outer`, which must outlive it.
  explicit Scope(ExpansionBudget& budget, const Scope* outer = nullptr)
      : budget_(&budget), outer_(outer) {}

  void define(const std::string& name, Node value) { values_[name] = std::move(value); }

  /// A copy in which "$name" has become that parameter's value, and arithmetic its result.
  [[nodiscard]] Node substitute(const Value& written) const;

 private:
  [[nodiscard]] const Node& find(std::string_view name, const Value& reader) const;
  [[nodiscard]] Node substitute_scalar(const Value& written) const;

  ExpansionBudget* budget_;
  const Scope* outer_;
  std::map<std::string, Node, std::less<>> values_;
};

}  // namespace snn::yaml
