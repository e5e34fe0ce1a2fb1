#include "datasets/signals/cells.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

#include "datasets/files/text_lines.hpp"
#include "datasets/signals/units.hpp"

namespace snn {
namespace {

/// `list` has a space on both sides of each word.
bool is_listed(std::string_view list, std::string_view word) {
  return word.size() < 16 && list.find(' ' + lower_case(word) + ' ') != std::string_view::npos;
}

/// Removes from `fewest` to `most` digits from the start of the text. -1 if they are not there.
int take_digits(std::string_view& text, std::size_t fewest, std::size_t most) {
  const std::size_t count = std::min({text.find_first_not_of("0123456789"), text.size(), most});
  if (count < fewest) return -1;
  int number = 0;
  for (const char digit : text.substr(0, count)) number = 10 * number + (digit - '0');
  text.remove_prefix(count);
  return number;
}

bool take_mark(std::string_view& text, std::string_view marks) {
  const bool found = !text.empty() && marks.find(text[0]) != std::string_view::npos;
  text.remove_prefix(found ? 1 : 0);
  return found;
}

std::optional<double> take_date(std::string_view& text) {
  using namespace std::chrono;
  std::string_view rest = text;
  // Dates with points start with the day everywhere. With slashes they may start with the month.
  const bool day_first = text.find('.') <= 2;
  const std::string_view marks = day_first ? "." : "-/";
  int y = day_first ? take_digits(rest, 1, 2) : take_digits(rest, 4, 4);
  const int m = take_mark(rest, marks) ? take_digits(rest, 1, 2) : -1;
  int d = take_mark(rest, marks) ? take_digits(rest, day_first ? 4 : 1, day_first ? 4 : 2) : -1;
  if (day_first) std::swap(y, d);
  const year_month_day date{year(y), month(m), day(d)};
  if (y < 0 || m < 0 || d < 0 || !date.ok()) return std::nullopt;
  text = rest;
  return 86400.0 * static_cast<double>(sys_days(date).time_since_epoch().count());
}

/// The seconds by which a zone such as "Z" or "+01:00" is ahead.
std::optional<double> zone_offset(std::string_view text) {
  text = trim(text);
  if (text.empty() || text == "Z" || text == "UTC") return 0;
  const double sign = text[0] == '-' ? -1 : 1;
  const int hours = take_mark(text, "+-") ? take_digits(text, 2, 2) : -1;
  take_mark(text, ":");
  const int minutes = text.empty() ? 0 : take_digits(text, 2, 2);
  if (hours < 0 || minutes < 0 || !text.empty()) return std::nullopt;
  return sign * (3600 * hours + 60 * minutes);
}

}  // namespace

bool is_missing_cell(std::string_view cell) {
  return cell.empty() || is_spreadsheet_error(cell) ||
         is_listed(" nan -nan na n/a <na> null none nat - -- ? ", cell);
}

std::optional<double> parse_reading(std::string_view cell) {
  if (const std::optional<double> number = parse_number(cell)) return number;
  if (is_listed(" true ", cell)) return 1;
  return is_listed(" false ", cell) ? std::optional(0.0) : std::nullopt;
}

std::optional<double> parse_clock(std::string_view cell) {
  const std::optional<double> date = take_date(cell);
  if (date && (cell.empty() || !take_mark(cell, "T "))) return cell.empty() ? date : std::nullopt;
  const int hours = take_digits(cell, 1, 2);
  const int minutes = take_mark(cell, ":") ? take_digits(cell, 2, 2) : -1;
  // Without a date, "12:30.5" may be minutes and seconds.
  const bool has_seconds = take_mark(cell, ":");
  if (hours < 0 || minutes < 0 || (!has_seconds && !date)) return std::nullopt;
  const std::size_t length = std::min(cell.find_first_not_of("0123456789.,"), cell.size());
  const std::optional<double> seconds = has_seconds ? parse_number(cell.substr(0, length)) : 0.0;
  const std::optional<double> offset = zone_offset(cell.substr(has_seconds ? length : 0));
  if (!seconds || !offset) return std::nullopt;
  return date.value_or(0) + 3600 * hours + 60 * minutes + *seconds - *offset;
}

bool is_unit_cell(std::string_view cell) {
  return cell.starts_with('(') || cell.starts_with('[') ||
         cell.find_first_of("/%^") != std::string_view::npos || cell.starts_with("°") ||
         (cell.size() > 1 && !known_unit(lower_case(cell)).empty()) ||
         is_listed(
             " - s ms us µs ns sec seconds g v k n m w gw db bpm counts lsb raw unit "
             "units ",
             cell);
}

}  // namespace snn
