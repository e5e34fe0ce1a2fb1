#include "io/yaml/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "io/settings/tables.hpp"

namespace snn::yaml {
namespace {

constexpr std::string_view comma_advice =
    "Write numbers with a decimal point, not a comma, and without thousands separators.";

constexpr std::string_view ascii_advice =
    "It has a character outside ASCII, such as a no-break space or a curly quote. Type it again.";

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The whole of `text` as a number, with YAML's optional `+` and `_`, in any locale.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  std::string digits(trim(text));
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.erase(0, 1);
  if (!digits.starts_with('_')) std::erase(digits, '_');
  Number number{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return number;
}

/// Advice for an unknown key that is really a slip in the punctuation around it.
std::string_view punctuation_advice(const Node& entry) {
  const std::string& key = entry.key;
  // `{dt_ms: 0,5}` is the entry `dt_ms: 0` and the key `5`.
  if (entry.kind == Node::Kind::null && !key.empty() && is_digit(key[0])) return comma_advice;
  if (!is_ascii(key)) return ascii_advice;
  if (key.find_first_of(":=") != std::string::npos) {
    return "Put a colon and a space between a key and its value.";
  }
  return {};
}

bool contains_override(const Node& node) {
  return node.place.is_override() || std::ranges::any_of(node.children, contains_override);
}

}  // namespace

std::string Value::origin() const {
  const Place& place = node_->place;
  return place.is_override() ? place.text() : fmt::format("{}:{}", *place.source, place.line);
}

bool Value::has_override() const { return found_ && contains_override(*node_); }

Value Value::operator[](std::string_view key) const {
  if (*this && !is_map()) reject("a map of keys and values");
  return entry(key);
}

Value Value::entry(std::string_view key) const {
  std::string path = path_of(key);
  if (is_map()) {
    for (const Node& child : node_->children) {
      if (child.key == key) return {child, std::move(path), true, ignored_};
    }
  }
  return {*node_, std::move(path), false, ignored_};
}

std::vector<std::string> Value::keys() const {
  std::vector<std::string> result;
  if (!is_map()) return result;
  for (const Node& child : node_->children) {
    if (child.kind != Node::Kind::null) result.push_back(child.key);
  }
  return result;
}

void Value::ignore(std::string_view hint) const {
  ignored_->push_back(hint.empty() ? path_ : fmt::format("{} (did you mean {}?)", path_, hint));
}

std::vector<Value> Value::items() const {
  if (!is_list()) reject("a list");
  return children();
}

std::vector<Value> Value::children() const {
  std::vector<Value> result;
  if (!found_) return result;
  result.reserve(node_->children.size());
  for (const Node& child : node_->children) {
    const std::string path =
        is_map() ? path_of(child.key) : fmt::format("{}[{}]", path_, result.size());
    result.push_back({child, child.path.empty() ? path : child.path, true, ignored_});
  }
  return result;
}

void Value::allow(const Keys& keys, std::span<const Synonym> synonyms,
                  const Value* selector) const {
  if (!*this) return;
  const std::string valid = fmt::format("Valid keys: {}.", join(keys));
  if (!is_map()) reject("a map of keys and values", valid);
  for (const Node& entry : node_->children) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    const std::string_view slip = punctuation_advice(entry);
    const bool mistyped = entry.kind == Node::Kind::null && !slip.empty();
    if (ignored_ != nullptr && !mistyped && !contains_override(entry)) {
      this->entry(entry.key).ignore(closest(entry.key, keys));
      continue;
    }
    std::string problem = with_path("unknown key " + excerpt(entry.key));
    if (selector != nullptr && *selector) {
      problem += fmt::format(" for {} {}", selector->node_->key, excerpt(selector->node_->text));
      if (selector->from_override() && !entry.key_place.is_override()) {
        selector->node_->place.fail(
            problem,
            fmt::format("The key is at {}. Replace the whole map: --set '{}={{{}: {}}}'. {}",
                        entry.key_place.text(), path_, selector->node_->key, selector->node_->text,
                        valid));
      }
    }
    entry.key_place.fail(problem, slip.empty()
                                      ? suggestion(closest(entry.key, keys, synonyms)) + valid
                                      : fmt::format("{} {}", slip, valid));
  }
}

const std::string& Value::text(std::string_view expected) const {
  if (!found_ || node_->kind != Node::Kind::scalar || node_->text.empty()) reject(expected);
  return node_->text;
}

double Value::number(const Range& range) const {
  const std::string_view expected = range.description;
  const std::string& written = text(expected);
  const std::optional<double> value = parse_number<double>(written);
  if (!value && !is_ascii(written)) reject(expected, ascii_advice);
  if (!value) reject(expected, written.find(',') != std::string::npos ? comma_advice : "");
  if (std::isnan(*value) || *value < range.lowest || *value > range.highest) reject(expected);
  return *value;
}

int Value::integer(const Range& range) const {
  const std::string expected = describe(range);
  const double value = number({range.lowest, range.highest, expected});
  if (value != std::floor(value)) reject(expected);
  if (value != 0 && node_->text.ends_with(".000")) {
    reject(expected, "The point could separate thousands or decimals. Write digits only.");
  }
  return static_cast<int>(value);
}

std::uint64_t Value::seed() const {
  constexpr std::string_view expected = "a whole number from 0 to 2^64 - 1";
  const auto value = parse_number<std::uint64_t>(text(expected));
  if (!value) reject(expected);
  return *value;
}

std::optional<bool> Value::as_truth_word() const {
  if (!found_) return std::nullopt;
  const std::string word = lower_case(trim(node_->text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

bool Value::flag() const {
  constexpr std::string_view expected = "true or false";
  if (const auto truth = as_truth_word()) return *truth;
  const std::string& digit = text(expected);
  if (digit != "0" && digit != "1") reject(expected);
  return digit == "1";
}

std::size_t Value::choice(Words names) const {
  const std::string& word = text("one of " + join(names));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (fold(names[i]) == fold(word)) return i;
  }
  if (!is_ascii(word)) reject("one of " + join(names), ascii_advice);
  fail("unknown value " + excerpt(word),
       fmt::format("{}Valid values: {}.", suggestion(closest(word, names)), join(names)));
}

std::string Value::path_of(std::string_view key) const {
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", key);
}

std::string Value::with_path(std::string_view problem) const {
  return fmt::format("{}{}{}", path_, path_.empty() ? "" : ": ", problem);
}

void Value::fail(std::string_view problem, std::string_view advice) const {
  // The parser puts an empty value at whatever follows it, often on a later line.
  const bool empty_entry = node_->kind == Node::Kind::null && node_->key_place.source != nullptr;
  (empty_entry ? node_->key_place : node_->place).fail(with_path(problem), advice);
}

void Value::reject(std::string_view expected, std::string_view advice) const {
  if (!*this) fail(fmt::format("missing; expected {}", expected), advice);
  std::string found = excerpt(node_->text);
  if (is_map()) found = "a map";
  if (is_list()) found = fmt::format("a list of {}", node_->children.size());
  fail(fmt::format("expected {}, found {}", expected, found), advice);
}

}  // namespace snn::yaml
