// A Config in Ranvier's dialect, and the keys in which two configs differ.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <system_error>
#include <utility>

#include "core/exchange_names.hpp"
#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"
#include "io/yaml/parse.hpp"
#include "neurons/catalog.hpp"
#include "snn/config.hpp"

namespace snn {
namespace {

/// A map or a list in YAML, both as lines and as its values by their full keys.
class Entries {
 public:
  using Values = std::vector<std::pair<std::string, std::string>>;

  /// An entry that is not `shown` is left out of the text.
  void add(std::string_view key, const std::string& value, bool shown = true) {
    if (shown) lines_.push_back(fmt::format("{}: {}", key, value));
    values_.emplace_back(key, value);
  }

  void nest(std::string_view key, const Entries& inner, bool shown = true) {
    for (const auto& [path, value] : inner.values_)
      values_.emplace_back(fmt::format("{}{}{}", key, inner.items_ > 0 ? "" : ".", path), value);
    if (!shown || inner.lines_.empty()) return;
    lines_.push_back(fmt::format("{}:", key));
    for (const std::string& line : inner.lines_) lines_.push_back("  " + line);
  }

  /// Makes this a list, and appends a map to it.
  void add_item(const Entries& map) {
    for (const auto& [path, value] : map.values_)
      values_.emplace_back(fmt::format("[{}].{}", items_, path), value);
    ++items_;
    std::string_view lead = "- ";
    for (const std::string& line : map.lines_)
      lines_.push_back(fmt::format("{}{}", std::exchange(lead, "  "), line));
  }

  [[nodiscard]] std::string text() const { return fmt::format("{}\n", fmt::join(lines_, "\n")); }
  [[nodiscard]] const Values& values() const { return values_; }

 private:
  std::vector<std::string> lines_;
  Values values_;
  int items_ = 0;
};

/// fmt writes the shortest digits that read back as the same double.
std::string scalar(double value) {
  std::string digits = fmt::format("{}", value);
  // YAML 1.1 readers take 1e-08 for a string; they need a point.
  const std::size_t exponent = digits.find('e');
  if (exponent != std::string::npos && digits.find('.') == std::string::npos)
    digits.insert(exponent, ".0");
  return digits;
}

std::string scalar(const std::string& text) {
  std::string result = "\"";
  for (const char c : text) {
    const int code = static_cast<unsigned char>(c);
    if (code < ' ' || code == 0x7F) {
      result += fmt::format("\\x{:02x}", code);
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

template <class T>
std::string list(const std::vector<T>& items) {
  std::string text = "[";
  for (const T& item : items) text.append(text.size() > 1 ? ", " : "").append(scalar(item));
  return text + "]";
}

std::string absolute_path(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::path full = std::filesystem::absolute(path, error);
  return scalar((error ? path : full).string());
}

Entries write_neuron(const NeuronSpec& neuron) {
  const NeuronSpec whole = complete(neuron);
  Entries map;
  map.add("model", whole.model);
  for (const auto& [key, value] : whole.values) {
    const auto upper = whole.upper_values.find(key);
    map.add(key, upper == whole.upper_values.end() ? scalar(value)
                                                   : list(std::vector{value, upper->second}));
  }
  for (const auto& [key, word] : whole.options) map.add(key, word);
  return map;
}

Entries write_samples(const std::vector<SampleSpec>& samples) {
  Entries items;
  for (const SampleSpec& sample : samples) {
    Entries map;
    map.add("input", scalar(sample.input.string()));
    if (sample.label >= 0) map.add("label", std::to_string(sample.label));
    if (!sample.target.empty()) map.add("target", scalar(sample.target.string()));
    if (!sample.values.empty()) map.add("values", list(sample.values));
    items.add_item(map);
  }
  return items;
}

Entries write_fields(const Fields& table, const Fields& defaults, Entries map = {});

/// Adds each kind of member to a map. An empty member adds nothing.
struct MemberWriter {
  Entries& map;
  std::string_view key;
  bool shown;

  void add(const std::string& text) const { map.add(key, text, shown); }

  void operator()(std::monostate) const {}
  void operator()(const bool* flag) const { add(*flag ? "true" : "false"); }
  void operator()(const int* number) const { add(std::to_string(*number)); }
  void operator()(const std::uint64_t* seed) const { add(std::to_string(*seed)); }
  void operator()(const double* number) const { add(scalar(*number)); }
  void operator()(Extent* size) const { add(fmt::format("[{}, {}]", size->height, size->width)); }
  void operator()(const WordChoice& word) const { add(std::string(word.words.at(*word.index))); }
  void operator()(NeuronSpec* neuron) const { map.nest(key, write_neuron(*neuron)); }

  void operator()(Shape* shape) const {
    add(fmt::format("[{}, {}, {}]", shape->channels, shape->height, shape->width));
  }

  void operator()(std::string* text) const {
    if (!text->empty()) add(scalar(*text));
  }

  template <class T>
  void operator()(std::vector<T>* items) const {
    if (!items->empty()) add(list(*items));
  }

  template <class T>
  void operator()(std::optional<T>* optional) const {
    if (*optional) (*this)(&**optional);
  }

  void operator()(SplitSpec* split) const {
    if (split->source.empty()) {
      map.nest(key, write_samples(split->samples));
    } else if (split->samples.empty()) {
      add(scalar(split->source.string()));
    } else {
      Entries both;
      both.add("source", scalar(split->source.string()));
      both.nest("samples", write_samples(split->samples));
      map.nest(key, both);
    }
  }

  void operator()(ClassWeights* classes) const {
    std::vector<std::string> named;
    for (std::size_t i = 0; i < std::min(classes->names.size(), classes->weights.size()); ++i)
      named.push_back(
          fmt::format("{}: {}", scalar(classes->names[i]), scalar(classes->weights[i])));
    std::ranges::sort(named);
    if (classes->balanced) {
      add("balanced");
    } else if (!named.empty()) {
      add(fmt::format("{{{}}}", fmt::join(named, ", ")));
    } else {
      (*this)(&classes->weights);
    }
  }

  void operator()(const NestedSpec& inner) const {
    if (inner.present(inner.spec))
      map.nest(key, write_fields(inner.open(inner.spec), inner.defaults()), shown);
  }
};

/// `map`, and the fields that have an effect.
Entries write_fields(const Fields& table, const Fields& defaults, Entries map) {
  for (const ConfigField& field : table) {
    if (!is_used(table, field)) continue;
    const bool shown = !field.is_sparse || !same_value(field, *find_field(defaults, field.key));
    std::visit(MemberWriter{map, field.key, shown}, field.member);
  }
  return map;
}

template <class Spec>
Entries write_spec(Spec& spec, Entries map = {}) {
  return write_fields(fields(spec), default_fields<Spec>(), std::move(map));
}

Entries write_config(const Config& given) {
  Config config = with_defaults(given);
  clear_idle_settings(config);
  NetworkSpec& network = config.network;
  Entries layers;
  for (LayerSpec& layer : network.layers) layers.add_item(write_spec(layer));
  Entries folder;
  if (!config.data.path.empty()) folder.add("path", absolute_path(config.data.path));

  Entries root;
  root.add("version", std::to_string(yaml::dialect_version));
  root.nest("input", write_spec(network.input));
  root.nest("neuron", write_neuron(network.neuron));
  root.add("weight_bits", std::to_string(network.weight_bits), network.weight_bits != 0);
  root.nest("layers", layers);
  root.nest("data", write_spec(config.data, folder));
  root.nest("training", write_spec(config.training));
  if (config.target)
    root.add("target", std::string(target_names.at(static_cast<std::size_t>(*config.target))));
  if (!config.out.empty()) root.add("out", absolute_path(config.out));
  return root;
}

}  // namespace

std::string to_yaml(const Config& config) { return write_config(config).text(); }

std::string to_yaml(const InputSpec& input) {
  InputSpec copy = input;
  return write_spec(copy).text();
}

std::vector<Difference> differences(const Config& a, const Config& b) {
  const Entries first = write_config(a);
  const Entries second = write_config(b);
  std::map<std::string, std::string> unmatched(second.values().begin(), second.values().end());
  std::vector<Difference> found;
  for (const auto& [key, value] : first.values()) {
    if (const std::string& other = unmatched[key]; other != value)
      found.push_back({key, value, other});
    unmatched.erase(key);
  }
  for (const auto& [key, value] : second.values()) {
    if (unmatched.contains(key)) found.push_back({key, "", value});
  }
  return found;
}

}  // namespace snn
