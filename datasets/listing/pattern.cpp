#include "datasets/listing/pattern.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "datasets/files/archive.hpp"
#include "datasets/files/paths.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/listing/layout.hpp"
#include "datasets/pipeline/account.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// Such as "take=0-4,7" or "speaker=anna,ben".
class FileChoice {
 public:
  FileChoice(std::string_view key, const std::string& text, const NamePattern& pattern) {
    if (text.empty()) return;
    const std::size_t equals = std::min(text.find('='), text.size());
    field_ = trim(std::string_view(text).substr(0, equals));
    std::vector<std::string_view> cells;
    split_cells(std::string_view(text).substr(std::min(equals + 1, text.size())), ',', cells);
    values_.assign(cells.begin(), cells.end());
    if (pattern.has(field_) && !values_.empty()) return;
    throw InputError(
        fmt::format("data.{} is \"{}\"\n  Give a field of data.pattern and its values, as in "
                    "take=0-4 or speaker=anna,ben.",
                    key, text));
  }

  bool takes(const NamePattern::Values& found) {
    if (field_.empty()) return false;
    const std::string& own = found.at(field_);
    const std::optional<int> number = parse_whole_number(own);
    const auto value = std::ranges::find_if(values_, [&](const std::string& text) {
      const std::size_t dash = text.find('-');
      const std::optional<int> low = parse_whole_number(text.substr(0, dash));
      const std::optional<int> high =
          dash == std::string::npos ? low : parse_whole_number(text.substr(dash + 1));
      if (number && low && high) return *low <= *number && *number <= *high;
      return text == own || normal_form(text, true) == normal_form(own, true);
    });
    if (value != values_.end()) used_.insert(*value);
    return value != values_.end();
  }

  /// A misspelt name would put its files into the training split.
  void require_used(std::string_view key) const {
    for (const std::string& value : values_) {
      if (used_.contains(value)) continue;
      throw InputError(fmt::format("data.{}: no file has the {} {}\n  Correct it, or remove it.",
                                   key, field_, value));
    }
  }

 private:
  std::string field_;
  std::vector<std::string> values_;
  std::set<std::string> used_;
};

[[noreturn]] void refuse_pattern(const std::string& text, std::string_view problem) {
  throw InputError(
      fmt::format("data.pattern is \"{}\", in which {}\n  Write one such as "
                  "\"{{label}}_{{speaker}}_{{take}}\".",
                  text, problem));
}

std::string group_field(const DataSpec& data) { return data.group.empty() ? "group" : data.group; }

void describe_entry(Entry& entry, NamePattern::Values values, const DataSpec& data) {
  if (values.contains("label")) {
    entry.label = -1;
    entry.class_name = values["label"];
    entry.named_by_folder = true;
  }
  if (values.contains(group_field(data))) {
    entry.group = normal_form(values[group_field(data)], true);
    entry.group_is_listed = true;
  }
  if (!values.contains("split")) return;
  entry.split = split_named(values["split"]);
  if (entry.split) return;
  throw InputError(
      fmt::format("{}: its split is \"{}\", and not train, validation or test\n  Rename the file, "
                  "or the pattern's field.",
                  entry.input, values["split"]));
}

}  // namespace

NamePattern::NamePattern(const std::string& text) : slashes_(std::ranges::count(text, '/')) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c != '{' && c != '}' && c != '*') {
      (fields_.empty() ? start_ : fields_.back().after) += c;
      if (std::ispunct(static_cast<unsigned char>(c)) != 0 || c == ' ') separators_ += c;
      continue;
    }
    const std::size_t end = c == '*' ? at : text.find_first_of("{}", at + 1);
    if (c == '}' || end == std::string::npos || text[end] == '{')
      refuse_pattern(text, "the braces do not pair off");
    const std::string_view inner =
        c == '*' ? "*" : std::string_view(text).substr(at + 1, end - at - 1);
    const Field field{std::string(trim(inner, " *")), inner.ends_with('*')};
    add(field, text);
    at = end;
  }
  if (fields_.empty()) refuse_pattern(text, "there is no field");
}

void NamePattern::add(const Field& field, const std::string& text) {
  if (!fields_.empty() && fields_.back().after.empty())
    refuse_pattern(text, "nothing separates two fields");
  if (has(field.name)) refuse_pattern(text, "two fields have one name");
  if (field.is_wide && std::ranges::any_of(fields_, &Field::is_wide))
    refuse_pattern(text, "more than one field has a *");
  fields_.push_back(field);
}

bool NamePattern::has(const std::string& field) const {
  return !field.empty() && std::ranges::count(fields_, field, &Field::name) > 0;
}

bool NamePattern::match_from(std::size_t index, std::string_view rest, Values& values) const {
  if (index == fields_.size()) return rest.empty();
  const Field& field = fields_[index];
  const std::size_t longest = rest.find_first_of(field.is_wide ? "/" : separators_.c_str());
  for (std::size_t length = 1; length <= std::min(longest, rest.size()); ++length) {
    const std::string_view after = rest.substr(length);
    if (field.after.empty() ? !after.empty() : !after.starts_with(field.after)) continue;
    values[field.name] = rest.substr(0, length);
    if (match_from(index + 1, after.substr(field.after.size()), values)) return true;
    if (!field.is_wide) break;
  }
  return false;
}

std::optional<NamePattern::Values> NamePattern::match(const std::string& path) const {
  std::size_t start = path.size() + 1;
  for (std::ptrdiff_t i = 0; i <= slashes_; ++i) {
    if (start < 2) return std::nullopt;
    start = path.rfind('/', start - 2) + 1;
  }
  const std::string whole = path.substr(start);
  for (const std::string& name :
       {without_compression_suffix(whole).replace_extension().string(), whole}) {
    Values values;
    if (name.starts_with(start_) &&
        match_from(0, std::string_view(name).substr(start_.size()), values))
      return values;
  }
  return std::nullopt;
}

void check_pattern(const DataSpec& data) {
  if (data.pattern.empty()) {
    if (data.group.empty() && data.validation_where.empty() && data.test_where.empty()) return;
    throw InputError(
        "data.group, data.validation_where and data.test_where name fields of data.pattern, which "
        "is not set.");
  }
  const NamePattern pattern(data.pattern);
  if (!data.group.empty() && !pattern.has(data.group))
    throw InputError(
        fmt::format("data.pattern has no field {{{}}} to be the group\n  It is \"{}\".", data.group,
                    data.pattern));
  const auto check = [&](std::string_view split, const std::string& where, bool has_other) {
    const FileChoice choice(fmt::format("{}_where", split), where, pattern);
    if (where.empty() || !has_other) return;
    throw InputError(fmt::format(
        "data.{0}_where is set together with data.{0} or data.{0}_fraction; keep one", split));
  };
  check("validation", data.validation_where,
        is_given(data.validation) || data.validation_fraction > 0);
  check("test", data.test_where, is_given(data.test) || data.test_fraction > 0);
}

void apply_pattern(const DataSpec& data, std::vector<Entry>& entries,
                   std::vector<std::string>& warnings) {
  const NamePattern pattern(data.pattern);
  SomeFiles others;
  for (Entry& entry : std::exchange(entries, {})) {
    std::optional<NamePattern::Values> values = pattern.match(entry.input);
    if (!values) {
      others.add(entry.input);
      continue;
    }
    describe_entry(entry, std::move(*values), data);
    entries.push_back(std::move(entry));
  }
  if (others.count > std::ssize(entries)) {
    throw InputError(
        fmt::format("{}: the name does not match data.pattern, \"{}\"\n  A field ends at the first "
                    "separator, unless it is written as {{label*}}.",
                    others.describe(), data.pattern));
  }
  if (others.count > 0)
    warnings.push_back(
        fmt::format("skipped {}: the name does not match data.pattern", others.describe()));
}

void choose_splits(const DataSpec& data, std::vector<Entry>& entries) {
  const NamePattern pattern(data.pattern);
  FileChoice validation("validation_where", data.validation_where, pattern);
  FileChoice test("test_where", data.test_where, pattern);
  for (Entry& entry : entries) {
    const NamePattern::Values values = *pattern.match(entry.input);
    if (validation.takes(values)) entry.split = 1;
    if (test.takes(values)) entry.split = 2;
  }
  validation.require_used("validation_where");
  test.require_used("test_where");
}

}  // namespace snn
