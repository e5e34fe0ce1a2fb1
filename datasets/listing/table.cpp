#include "datasets/listing/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <limits>
#include <utility>

#include "datasets/formats/input_file.hpp"
#include "datasets/formats/signature.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

void append_utf8(std::string& text, unsigned code) {
  constexpr std::array<unsigned, 4> lead{0x00, 0xc0, 0xe0, 0xf0};
  constexpr std::array<unsigned, 3> limits{0x80, 0x800, 0x10000};
  auto more = static_cast<unsigned>(std::ranges::upper_bound(limits, code) - limits.begin());
  text += static_cast<char>(lead.at(more) | code >> 6 * more);
  while (more-- > 0) text += static_cast<char>(0x80U | (code >> 6 * more & 0x3fU));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? first << 8U | second : second << 8U | first;
  };
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size()) {  // A surrogate pair.
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U | (unit(at) & 0x3ffU));
    }
    append_utf8(text, code);
  }
  return text;
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  text = result.append(text, done);
}

/// UTF-8 with "\n" for line ends, and without the invisible characters that pasting leaves.
std::string read_text(InputFile& file) {
  std::string text = file.read(0, file.size());
  // Without a byte-order mark, UTF-16 shows in the zero half of its first two characters.
  const auto zeros = [&](std::size_t at) {
    return text.size() >= 4 && text[at] == '\0' && text[at + 2] == '\0';
  };
  if (text.starts_with("\xff\xfe") || zeros(1)) {
    text = from_utf16(text, false);
  } else if (text.starts_with("\xfe\xff") || zeros(0)) {
    text = from_utf16(text, true);
  }
  if (text.ends_with('\x1a')) text.pop_back();  // The end-of-file mark of DOS.
  if (std::ranges::any_of(text, [](char c) { return static_cast<unsigned char>(c) < '\t'; })) {
    throw InputError(
        fmt::format("{}: its content is {}, not a table in text\n"
                    "  From a spreadsheet, save it as CSV.",
                    file.name(), kind_by_content(file).value_or("binary")));
  }
  replace_all(text, "\xef\xbb\xbf", "");  // Byte-order marks; joined files have several.
  replace_all(text, "\xe2\x80\x8b", "");  // Zero-width space.
  replace_all(text, "\xc2\xa0", " ");     // No-break space.
  replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  return text;
}

std::string_view trim(std::string_view text, std::string_view blanks = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::size_t find_unquoted(std::string_view line, std::string_view wanted) {
  bool quoted = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') quoted = !quoted;
    if (!quoted && line.substr(at).starts_with(wanted)) return at;
  }
  return std::string_view::npos;
}

std::vector<std::string> split(std::string_view line, std::string_view separator) {
  std::vector<std::string> cells;
  while (!line.empty()) {
    const std::size_t end = std::min(find_unquoted(line, separator), line.size());
    cells.emplace_back(trim(line.substr(0, end), " \t\""));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// A spreadsheet's error value also begins with '#', but stands where a sample should be.
bool is_comment(std::string_view line) {
  constexpr std::array errors{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"};
  const std::string_view text = trim(line, " \t\"");
  const std::string_view first = text.substr(0, text.find_first_of(" \t;,\""));
  return text.starts_with('#') && std::ranges::find(errors, first) == errors.end();
}

Row parse_row(std::string_view line, int number) {
  Row row{.line = number, .cells = {}};
  row.comment = is_comment(line);
  if (!row.comment) line = line.substr(0, std::min(line.find(" # "), line.find("\t# ")));
  for (const std::string_view separator : {"\t", ";", ","}) {
    row.cells = split(line, separator);
    if (row.cells.size() > 1) break;
  }
  // A spreadsheet keeps a line with spaces in one cell, and may pad it with empty ones.
  if (row.cells.size() == 1) {
    row.spaced = true;
    row.cells = split(trim(line, " \t;,"), " ");
    if (row.cells.size() == 1) row.cells = split(std::string(row.cells[0]), " ");
    std::erase(row.cells, "");
  }
  if (row.comment && !row.cells.empty()) {
    row.cells[0] = std::string(trim(row.cells[0], "# "));
    if (row.spaced && row.cells[0].empty()) row.cells.erase(row.cells.begin());
  }
  return row;
}

}  // namespace

std::vector<Row> read_table(const std::filesystem::path& path) {
  InputFile file(path);
  const std::string text = read_text(file);
  std::vector<Row> rows;
  std::string_view rest = text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    Row row = parse_row(line, number);
    if (!row.cells.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

std::optional<double> parse_number(std::string_view cell) {
  std::string text(cell.substr(cell.starts_with('+') ? 1 : 0));
  std::ranges::replace(text, ',', '.');
  replace_all(text, "\xe2\x88\x92", "-");  // The minus sign of typeset text.
  double value = 0.0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<int> parse_whole_number(std::string_view cell) {
  const std::optional<double> value = parse_number(cell);
  if (!value || *value != std::floor(*value) ||
      std::abs(*value) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

}  // namespace snn
