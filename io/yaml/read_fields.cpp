// Reading a map into the members that a field table binds.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "io/yaml/dialects.hpp"

namespace snn::yaml {
namespace {

SampleSpec read_sample(const Value& map) {
  constexpr std::array<Synonym, 4> synonyms{
      {{"file", "input"}, {"path", "input"}, {"class", "label"}, {"value", "values"}}};
  map.allow({"input", "label", "target", "values"}, synonyms);
  SampleSpec sample{.input = map["input"].text("a file")};
  if (const Value label = map["label"]) sample.label = label.integer(integers(0));
  if (const Value target = map["target"]) sample.target = target.text("a file");
  if (const Value values = map["values"]) {
    for (const Value& item : values.as_list()) sample.values.push_back(item.number(any_number));
    if (sample.values.empty()) values.fail("the list is empty", "Give a number for each output.");
  }
  return sample;
}

/// Reads one value into each kind of member.
struct MemberReader {
  const Value& value;
  const ConfigField& field;
  const NetworkSpec& network;

  /// Empty unless the value is true or false, and the field takes that.
  [[nodiscard]] std::optional<bool> switched() const {
    return field.takes_flag ? value.as_truth_word() : std::nullopt;
  }

  void operator()(std::monostate) const {}
  void operator()(bool* flag) const { *flag = value.flag(); }
  void operator()(int* number) const { *number = value.integer(field.range); }
  void operator()(std::uint64_t* seed) const { *seed = value.seed(); }
  void operator()(double* number) const { *number = value.number(field.range); }
  void operator()(std::string* name) const { *name = value.text("a name"); }
  void operator()(const WordChoice& word) const { *word.index = value.choice(word.words); }

  void operator()(std::vector<double>* numbers) const {
    for (const Value& item : value.as_list()) numbers->push_back(item.number(field.range));
  }

  void operator()(std::vector<std::string>* names) const {
    for (const Value& item : value.as_list())
      names->push_back(item.text(value.is_list() ? "a name" : "a name, or a list of names"));
  }

  template <class T>
  void operator()(std::optional<T>* optional) const {
    if (!switched()) {
      (*this)(&optional->emplace());
    } else if (*switched()) {
      optional->emplace();
    }
  }

  void operator()(NeuronSpec* neuron) const {
    *neuron = read_neuron(value, network.neuron, Dialect::ranvier);
  }

  /// The lowest number allowed is the one without effect: 1 for a kernel, and 0 for padding.
  void operator()(Extent* extent) const {
    const std::vector<Value> sizes = value.as_list();
    if (!value || value.is_map() || (value.is_list() && sizes.size() != 2))
      value.reject("a number or [height, width]");
    *extent = {sizes.front().integer(field.range), sizes.back().integer(field.range)};
    if (!value.is_list())
      *extent = spread(extent->width, static_cast<int>(field.range.lowest), network.input.shape);
  }

  void operator()(Shape* shape) const {
    constexpr std::string_view expected = "a size, [channels, width] or [channels, height, width]";
    const std::vector<Value> sizes = value.as_list();
    if (sizes.empty() || sizes.size() > 3 ||
        (!value.is_list() && lower_case(value.text(expected)).find('x') != std::string::npos)) {
      value.reject(expected);
    }
    constexpr Range count = integers(1);
    *shape = checked_shape(value, {.channels = sizes[0].integer(count),
                                   .height = sizes.size() == 3 ? sizes[1].integer(count) : 1,
                                   .width = sizes.size() > 1 ? sizes.back().integer(count) : 1});
  }

  /// A source, a list of samples, or a map of both.
  void operator()(SplitSpec* split) const {
    if (value.is_map()) value.allow({"source", "samples"});
    const Value source = value.is_map() || value.is_list() ? value.entry("source") : value;
    const Value samples = value.is_list() ? value : value.entry("samples");
    if (source) split->source = source.text("a list file or a folder");
    if (!samples) return;
    for (const Value& item : samples.items()) split->samples.push_back(read_sample(item));
  }

  /// `balanced`, a list by label, or a map by name.
  void operator()(ClassWeights* classes) const {
    if (value.is_list()) {
      (*this)(&classes->weights);
    } else if (value.is_map()) {
      classes->names = value.keys();
      std::ranges::sort(classes->names);  // The order of a map's keys does not make another run.
      for (const std::string& name : classes->names)
        classes->weights.push_back(value[name].number(field.range));
    } else {
      constexpr std::string_view forms =
          "balanced, a list with a weight for each output, or a map such as {cat: 2}";
      if (fold(value.text(forms)) != "balanced") value.reject(forms);
      classes->balanced = true;
    }
  }

  void operator()(const NestedSpec& inner) const {
    if (switched() == false) {
      if (!field.is_implied) return;
      value.fail(fmt::format("a layer of this type cannot be without its {}", field.key),
                 "Remove the layer.");
    }
    const Fields table = inner.open(inner.spec);
    if (!value || switched()) return;
    if (!value.is_map()) {
      value.reject(
          fmt::format("{}a map of keys and values", field.takes_flag ? "true, false or " : ""),
          fmt::format("Valid keys: {}.", join(keys_of(table))));
    }
    // The first key may be a type, which decides the others and their ranges.
    if (std::holds_alternative<WordChoice>(table.front().member))
      read_field(value[table.front().key], table.front());
    read_fields(value, inner.open(inner.spec), network);
  }
};

}  // namespace

Keys keys_of(const Fields& table) {
  Keys keys;
  for (const ConfigField& field : table) keys.push_back(field.key);
  return keys;
}

void allow_fields(const Value& map, const Fields& table, const Value* selector) {
  std::vector<Synonym> synonyms;
  for (const ConfigField& field : table) {
    for (const std::string_view word : field.synonyms) synonyms.push_back({word, field.key});
  }
  map.allow(keys_of(table), synonyms, selector);
}

void read_field(const Value& value, const ConfigField& field, const NetworkSpec& network) {
  if (value || field.is_required || field.is_implied)
    std::visit(MemberReader{value, field, network}, field.member);
}

void read_fields(const Value& map, const Fields& table, const NetworkSpec& network) {
  allow_fields(map, table);
  for (const ConfigField& field : table) {
    const Value value = map[field.key];
    if (value || is_used(table, field)) read_field(value, field, network);
  }
}

ConfigField take_field(Fields& table, std::string_view key) {
  ConfigField& field = *std::ranges::find(table, key, &ConfigField::key);
  ConfigField taken = field;
  field.member = {};
  return taken;
}

}  // namespace snn::yaml
