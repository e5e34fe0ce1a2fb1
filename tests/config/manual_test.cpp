// The manual's tables of keys, against the field tables.
#include <cstdlib>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "core/text.hpp"
#include "io/settings/tables.hpp"
#include "tests/config/support.hpp"

namespace snn::test::manual_test {
namespace {

using Manual = ConfigTest;
using Words = std::set<std::string>;
/// The cells of a row, by their column's heading in lower case. The first column is "key".
using Row = std::map<std::string, std::string>;
using Rows = std::vector<Row>;

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.emplace_back(trim(part));
  return parts;
}

/// What stands between backticks.
std::vector<std::string> code_in(const std::string& cell) {
  const std::vector<std::string> parts = split(cell, '`');
  std::vector<std::string> words;
  for (std::size_t i = 1; i < parts.size(); i += 2) words.push_back(parts[i]);
  return words;
}

Words words_in(const std::string& cell) {
  const std::vector<std::string> words = code_in(cell);
  return {words.begin(), words.end()};
}

/// The page from the first `mark` on.
std::string page_from(const std::string& page, const std::string& mark) {
  const std::string text = read_file(source_dir() / "docs" / page);
  return text.substr(text.find(mark));
}

/// The first table that starts at or after `mark`.
Rows table_at(const std::string& mark, const std::string& page = "configuration.md") {
  std::vector<std::string> headings;
  Rows rows;
  for (const std::string& line : split(page_from(page, mark), '\n')) {
    if (!line.starts_with('|') && !headings.empty()) break;
    if (!line.starts_with("| ")) continue;
    if (headings.empty()) {
      headings = split(lower_case(line), '|');
      headings.at(1) = "key";
      continue;
    }
    const std::vector<std::string> cells = split(line, '|');
    Row& row = rows.emplace_back();
    for (std::size_t i = 1; i < cells.size(); ++i) row[headings.at(i)] = cells[i];
  }
  return rows;
}

Rows operator+(Rows first, const Rows& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Words keys_in(const Rows& rows) {
  Words keys;
  for (const Row& row : rows) keys.merge(words_in(row.at("key")));
  return keys;
}

Words keys_in(const Fields& table) {
  Words keys;
  for (const ConfigField& field : table) keys.emplace(field.key);
  return keys;
}

/// Whether the manual's words say the member's value. Prose, such as "off", may stand for 0, for
/// `auto`, and for a member that is empty.
template <class Member>
bool says(const std::string& cell, const Member& member) {
  char* end = nullptr;
  const double number = std::strtod(cell.c_str(), &end);
  const bool is_number = end != cell.c_str();
  if constexpr (std::is_same_v<Member, WordChoice>) {
    const std::string word(member.words.at(*member.index));
    return words_in(cell).contains(word) || (word == "auto" && cell == "none");
  } else if constexpr (std::is_same_v<Member, bool*>) {
    return cell == (*member ? "`true`" : "`false`");
  } else if constexpr (std::is_arithmetic_v<std::remove_pointer_t<Member>>) {
    return is_number ? number == static_cast<double>(*member) : *member == 0;
  } else if constexpr (std::is_same_v<Member, Extent*>) {
    return is_number && number == member->height && number == member->width;
  } else {
    return true;
  }
}

void expect_described(const Fields& table, const ConfigField& field, const Row& row,
                      const std::string& fallback) {
  SCOPED_TRACE(std::string(field.key) + " has the default " + fallback);
  if (field.is_required) {
    EXPECT_TRUE(fallback.empty() || fallback == "required");
  } else {
    EXPECT_TRUE(std::visit([&](const auto& m) { return says(fallback, m); }, field.member));
  }
  if (const auto* choice = std::get_if<WordChoice>(&field.member)) {
    Words mentioned;
    for (const auto& [heading, cell] : row) mentioned.merge(words_in(cell));
    for (const std::string_view word : choice->words)
      EXPECT_TRUE(word == "auto" || mentioned.contains(std::string(word))) << word;
  }
  if (!row.contains("used by") || !row.at("used by").starts_with('`')) return;
  Words users;
  for (const std::uint8_t user : field.users)
    users.emplace(std::get<WordChoice>(table.front().member).words.at(user));
  Words stated = words_in(row.at("used by"));
  stated.erase("softmax");  // A condition on one of the types.
  EXPECT_EQ(stated, users);
}

void expect_defaults(const Fields& table, const Rows& rows) {
  for (const Row& row : rows) {
    if (!row.contains("default")) continue;
    const std::vector<std::string> keys = code_in(row.at("key"));
    const std::vector<std::string> each = split(row.at("default"), ',');
    for (std::size_t i = 0; i < keys.size(); ++i) {
      const bool listed = keys.size() > 1 && each.size() == keys.size();
      if (const ConfigField* field = find_field(table, keys[i]))
        expect_described(table, *field, row, listed ? each[i] : row.at("default"));
    }
  }
}

template <class Spec>
void expect_documented(Spec spec, const Rows& rows) {
  const Fields table = fields(spec);
  EXPECT_EQ(keys_in(rows), keys_in(table));
  expect_defaults(table, rows);
}

TEST_F(Manual, HasEachKeyWithItsDefault) {
  expect_documented(InputSpec{}, table_at("### input") + table_at("| Key of a front end") +
                                     table_at("## Preprocessing", "data.md") +
                                     table_at("## Samples of numbers", "data.md") +
                                     table_at("| Key of `input`", "formats.md"));
  expect_documented(SignalSpec{}, table_at("| Key of `signal`", "signals.md"));
  expect_documented(Forecast{}, table_at("| Key of `forecast`", "signals.md"));
  expect_documented(DelaySpec{}, table_at("### delay"));
  expect_documented(SynapticDelaySpec{}, table_at("| Key of `synaptic_delay`"));
  expect_documented(DataSpec{}, table_at("### data"));
  expect_documented(GeneratorSpec{},
                    table_at("| Key of `generate`") + table_at("| Key of `generate`", "data.md"));
  expect_documented(ImageSpec{}, table_at("| Key of `images`", "data.md"));
  expect_documented(TrainingSpec{}, table_at("### training"));
  expect_documented(RatePenaltySpec{}, table_at("| Key of `rate_penalty`"));
  expect_documented(PruningSpec{}, table_at("| Key of `pruning`"));
  expect_documented(LossSpec{}, table_at("| Key of `loss`"));
  expect_documented(with_defaults({}).training.optimizer, table_at("| Key of `optimizer`"));
  expect_documented(ScheduleSpec{}, table_at("| Key of `schedule`"));
  expect_documented(AugmentSpec{}, table_at("### augment"));
}

TEST_F(Manual, HasEachKeyOfTheRoot) {
  const std::string message = error(smallest_ranvier, {"banana=1"});
  const std::string list = message.substr(message.rfind(':') + 1);
  const std::vector<std::string> valid = split(list.substr(0, list.size() - 1), ',');
  EXPECT_EQ(keys_in(table_at("## Ranvier's dialect")), Words(valid.begin(), valid.end()));
}

TEST_F(Manual, HasEachKeyOfALayerWithItsDefault) {
  const Rows rows = table_at("| Key of a layer");
  Words stated = keys_in(rows);
  stated.insert("type");
  LayerSpec layer;
  const Fields table = fields(layer);
  for (const std::string_view type : std::get<WordChoice>(table.front().member).words) {
    if (find_field(table, type) == nullptr) stated.erase(std::string(type));  // "weight of kwta"
  }
  EXPECT_EQ(stated, keys_in(table));
  expect_defaults(table, rows);
}

TEST_F(Manual, HasTheKeysOfEachTypeOfLayer) {
  std::map<std::string, Row> rows;
  for (const Row& row : table_at("### layers")) {
    for (const std::string& type : code_in(row.at("key"))) rows[type] = row;
  }
  const Words of_weights = words_in(split(page_from("configuration.md", "*Weights*"), '.').front());
  const auto& types = std::get<WordChoice>(default_fields<LayerSpec>().front().member).words;
  EXPECT_EQ(rows.size(), types.size());
  for (std::size_t i = 0; i < types.size(); ++i) {
    SCOPED_TRACE(types[i]);
    const Row& row = rows.at(std::string(types[i]));
    LayerSpec layer{.type = static_cast<LayerType>(i)};
    Words required;
    Words optional;
    for (const ConfigField& field : layer_fields(layer)) {
      if (!field.is_implied) (field.is_required ? required : optional).emplace(field.key);
    }
    Words stated = words_in(row.at("required"));
    stated.erase("from");  // The network's builder asks for it.
    EXPECT_EQ(stated, required);
    stated = words_in(row.at("optional"));
    if (row.at("optional").starts_with("weights"))
      stated.insert(of_weights.begin(), of_weights.end());
    EXPECT_EQ(stated, optional);
  }
}

}  // namespace
}  // namespace snn::test::manual_test
