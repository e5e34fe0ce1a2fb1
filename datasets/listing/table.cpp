#include "datasets/listing/table.hpp"

#include <algorithm>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/listing/list_columns.hpp"

namespace snn {
namespace {

std::vector<std::string> split(std::string_view line, char separator) {
  std::vector<std::string_view> cells;
  split_cells(line, separator, cells);
  return {cells.begin(), cells.end()};
}

bool is_comment(std::string_view line) {
  const std::string_view text = trim(line, " \t\"");
  return text.starts_with('#') && !is_spreadsheet_error(text);
}

/// `usual` is the separator of the header, which is tried first.
Row parse_row(std::string_view line, int number, char& usual) {
  Row row{.line = number, .cells = {}};
  row.comment = is_comment(line);
  const bool spreadsheet =
      line.substr(0, line.find('#')).find_first_of(";,") != std::string_view::npos;
  if (!row.comment && !spreadsheet)
    line = line.substr(0, std::min(line.find(" # "), line.find("\t# ")));
  for (const char separator : {usual, '\t', ';', ','}) {
    row.cells = split(line, separator);
    if (row.cells.size() < 2) continue;
    if (separator != usual && as_header(row)) usual = separator;
    break;
  }
  // A spreadsheet keeps a line with spaces in one cell, and may pad it with empty ones.
  if (row.cells.size() == 1) {
    row.spaced = true;
    row.cells = split(trim(line, " \t;,"), ' ');
    if (row.cells.size() == 1) row.cells = split(std::string(row.cells[0]), ' ');
    std::erase(row.cells, "");
  }
  if (row.comment && !row.cells.empty()) {
    row.cells[0] = std::string(trim(row.cells[0], "# "));
    if (row.spaced && row.cells[0].empty()) row.cells.erase(row.cells.begin());
  }
  return row;
}

}  // namespace

std::vector<Row> read_table(const InputFile& file) {
  limits::check(file.name(), file.size(), limits::list_bytes, "bytes");
  TextLines lines((ByteStream(file)));
  std::vector<Row> rows;
  std::uint64_t cells = 0;
  char usual = '\t';
  while (const std::optional<std::string_view> line = lines.next()) {
    Row row = parse_row(*line, static_cast<int>(lines.number()), usual);
    if (row.cells.empty()) continue;
    limits::check(file.name(), cells += row.cells.size(), limits::list_cells, "cells");
    limits::check(file.name(), rows.size() + 1, limits::list_rows, "rows");
    rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace snn
