#include "datasets/files/text_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/files/signature.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  text = result.append(text, done);
}

template <class T>
std::optional<T> parse_all(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

TextLines::TextLines(ByteStream bytes) : bytes_(std::move(bytes)), blocks_(bytes_.peek(4)) {
  const Signature signature = signature_of(bytes_.peek_some(1, signature_bytes));
  const bool known = signature.content != Content::unknown && signature.content != Content::text;
  description_ = known ? signature.description : "binary";
}

bool TextLines::read_more() {
  text_.erase(0, std::exchange(at_, 0));
  limits::check(bytes_.name(), text_.size(), limits::line_bytes, "bytes in one line");
  constexpr std::size_t block = std::size_t{32} * 1024;
  const std::string_view bytes = bytes_.take_records(1, block);
  blocks_.append(bytes, text_);
  return !bytes.empty();
}

bool TextLines::has_byte(std::size_t ahead) {
  while (at_ + ahead == text_.size()) {
    if (!read_more()) return false;
  }
  return true;
}

bool TextLines::ready() {
  if (!bytes_.is_live()) return true;
  const auto has_line = [&] {
    const bool half_of_end = after_return_ && at_ < text_.size() && text_[at_] == '\n';
    return std::any_of(text_.begin() + static_cast<std::ptrdiff_t>(at_ + (half_of_end ? 1 : 0)),
                       text_.end(), [](char c) { return c == '\n' || c == '\r'; });
  };
  while (!has_line()) {
    if (bytes_.may_wait()) return false;
    if (!read_more()) break;
  }
  return true;
}

std::optional<std::string_view> TextLines::next() {
  if (!has_byte(0)) return std::nullopt;
  if (std::exchange(after_return_, false) && text_[at_] == '\n') {
    ++at_;
    return next();
  }
  bool plain = true;
  std::size_t length = 0;
  for (; has_byte(length); ++length) {
    const auto c = static_cast<unsigned char>(text_[at_ + length]);
    if (c >= ' ' && c < 0x80) continue;
    if (c == '\n' || c == '\r') break;
    plain = plain && c == '\t';
  }
  const std::string_view line = std::string_view(text_).substr(at_, length);
  at_ += length;
  if (at_ < text_.size()) after_return_ = text_[at_++] == '\r';
  ++number_;
  return plain ? line : cleaned(line);
}

std::string_view TextLines::cleaned(std::string_view line) {
  if (std::ranges::any_of(line, [](unsigned char c) { return c < '\t'; })) {
    bytes_.fail(
        fmt::format("its content is {}, not a table in text\n  From a spreadsheet, save it as CSV.",
                    description_));
  }
  line_ = to_utf8(line);
  std::erase(line_, '\x1a');               // The end-of-file mark of DOS.
  replace_all(line_, "\xef\xbb\xbf", "");  // Byte-order marks; joined files have several.
  replace_all(line_, "\xe2\x80\x8b", "");  // Zero-width space.
  replace_all(line_, "\xc2\xa0", " ");     // No-break space.
  return line_;
}

void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells) {
  cells.clear();
  const bool spaced = separator == ' ';
  bool quoted = false;
  bool padded = false;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= line.size(); ++at) {
    if (at < line.size()) {
      const char c = line[at];
      if (c == '"') quoted = !quoted;
      if (quoted || (c != separator && !(spaced && c == '\t'))) {
        padded = padded || c <= '"';
        continue;
      }
    }
    const std::string_view cell = line.substr(start, at - start);
    if (!spaced || !cell.empty()) cells.push_back(padded ? trim(cell, " \t\"") : cell);
    start = at + 1;
    padded = false;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::string_view unwrapped(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(table_separators) + 1);
  const bool quoted = line.starts_with('"') && line.find('"', 1) == line.size() - 1;
  return quoted ? line.substr(1, line.size() - 2) : line;
}

bool is_table_comment(std::string_view line) {
  line = trim(line, " \t\"");
  return line.starts_with('%') || line.starts_with("//") ||
         (line.starts_with('#') && !is_spreadsheet_error(line));
}

std::vector<std::string> headings_in(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  split_cells(is_table_comment(line) ? trim(line, " \t#%/") : line, separator, cells);
  std::vector<std::string> headings;
  for (const std::string_view cell : cells) {
    if (separator == ' ' && !headings.empty() && cell.find_first_of("([") == 0) {
      headings.back() += cell;  // A unit, as in "t [us]".
    } else {
      headings.emplace_back(cell);
    }
  }
  return headings;
}

bool is_spreadsheet_error(std::string_view line) {
  constexpr std::array errors{"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"};
  const std::string_view first = line.substr(0, line.find_first_of(" \t;,\""));
  return first.starts_with("####") ? first.size() < line.size() && line[first.size()] != ' '
                                   : std::ranges::find(errors, first) != errors.end();
}

std::optional<double> parse_number(std::string_view cell) {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  if (const auto whole = parse_all<std::int64_t>(cell)) return static_cast<double>(*whole);
  std::optional<double> value = parse_all<double>(cell);
  if (!value) {
    std::string text(cell);
    std::ranges::replace(text, ',', '.');
    replace_all(text, "\xe2\x88\x92", "-");  // The minus sign of typeset text.
    value = parse_all<double>(text);
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<int> parse_whole_number(std::string_view cell) {
  const std::optional<double> value = parse_number(cell);
  if (!value || *value != std::floor(*value) ||
      std::abs(*value) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  return static_cast<int>(*value);
}

void Grouping::check(TimeUnit unit) const {
  const bool is_decimal = decimal_ != '\0'
                              ? first_.find(decimal_) != std::string::npos
                              : unit == TimeUnit::s || (unit == TimeUnit::ms && !whole_);
  if (first_.empty() || is_decimal) return;
  throw InputError(fmt::format(
      "{}: the mark in the time \"{}\" may separate thousands or decimals\n"
      "  Write times without thousands separators{}.",
      place_, first_,
      unit == TimeUnit::automatic ? "; if they have none, set input.time_unit or pass --time-unit"
                                  : ", or all with decimals"));
}

}  // namespace snn
