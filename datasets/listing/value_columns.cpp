#include "datasets/listing/value_columns.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "snn/error.hpp"

namespace snn {

std::optional<int> value_number(std::string_view heading) {
  constexpr std::string_view word = "value";
  if (!heading.starts_with(word)) return std::nullopt;
  heading.remove_prefix(word.size());
  if (heading.starts_with('s')) heading.remove_prefix(1);
  if (heading.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return heading.empty() ? 0 : parse_whole_number(heading);
}

void check_value_columns(const ValueColumns& columns, std::string_view origin) {
  int expected = columns.contains(0) ? 0 : 1;
  for (const auto& [number, column] : columns) {
    if (number != expected) {
      throw InputError(fmt::format(
          "{}: {}\n  Name the columns value1, value2 and so on, each once.", origin,
          number < expected ? fmt::format("column {} repeats the name of a value", column + 1)
                            : fmt::format("there is a value{} but no value{}", number, expected)));
    }
    ++expected;
  }
}

std::vector<double> ValueReader::read(const Row& row, const ValueColumns& columns,
                                      std::size_t width, std::string_view origin) {
  if (!columns.empty() && row.cells.size() > width) {
    throw InputError(fmt::format(
        "{}: has {} cells, but the header has {}\n"
        "  Give every column a name. With decimal commas, separate the columns by semicolons.",
        origin, row.cells.size(), width));
  }
  std::vector<double> values;
  const auto is_empty = [&](const auto& column) { return row.cell(column.second).empty(); };
  if (std::ranges::all_of(columns, is_empty)) return values;
  for (const auto& [number, column] : columns) {
    const std::string cell = row.cell(column);
    const std::optional<double> value = parse_number(cell);
    if (!value) {
      throw InputError(
          fmt::format("{}: the value in column {} is {}\n"
                      "  Write a finite number such as -1.25, with no unit or thousands separator.",
                      origin, column + 1, cell.empty() ? "missing" : '"' + cell + '"'));
    }
    check_mark(cell, row.line, origin);
    values.push_back(*value);
  }
  return values;
}

void ValueReader::check_mark(const std::string& cell, int line, std::string_view origin) {
  const std::size_t at = cell.find_first_of(".,");
  if (at == std::string::npos) return;
  if (first_marked_.empty()) {
    first_marked_ = cell;
    first_line_ = line;
  } else if (first_marked_.find(cell[at]) == std::string::npos) {
    throw InputError(
        fmt::format("{}: \"{}\" and \"{}\" on line {} have different decimal marks\n"
                    "  Use points or commas throughout, and no thousands separators.",
                    origin, cell, first_marked_, first_line_));
  }
}

}  // namespace snn
