#include "datasets/listing/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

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

/// The better name for the sample's column comes first: a table may have an "id" and a "file".
constexpr std::array<std::string_view, 10> sample_headings{
    "path",      "filepath", "file",     "filename", "input",
    "recording", "sample",   "sampleid", "name",     "id"};
constexpr std::array<std::string_view, 11> answer_headings{
    "class",     "classid", "classlabel", "classname",  "category", "label",
    "labelname", "digit",   "target",     "targetfile", "output"};

constexpr std::array<std::string_view, 4> split_headings{"split", "set", "subset", "partition"};

/// 3 for "value3", and 0 for "value" and "values". The heading is in lower case, without spaces.
std::optional<int> value_number(std::string_view heading) {
  constexpr std::string_view word = "value";
  if (!heading.starts_with(word)) return std::nullopt;
  heading.remove_prefix(word.size());
  if (heading.starts_with('s')) heading.remove_prefix(1);
  if (heading.find_first_not_of("0123456789") != std::string_view::npos) return std::nullopt;
  return heading.empty() ? 0 : parse_whole_number(heading);
}

/// Beside a file and its times, one other column can only be the label.
void guess_label(Columns& columns, const std::vector<std::size_t>& unknown) {
  if (!columns.clip.any()) return;
  if (unknown.size() == 1) columns.answers = unknown;
  if (unknown.empty() && columns.group)
    columns.answers = {*std::exchange(columns.group, std::nullopt)};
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

bool ClipColumns::claim(std::string_view heading, std::size_t column) {
  constexpr std::array<std::string_view, 3> stems{
      " start starttime tstart timestart begin onset from t0 ",
      " end endtime tend timeend stop stoptime tstop to t1 offset ", " duration length "};
  const Heading parsed(heading);
  for (std::size_t i = 0; i < stems.size(); ++i) {
    if (stems[i].find(' ' + parsed.stem + ' ') == std::string_view::npos) continue;
    times_[i] = Time{std::string(heading), column,
                     parsed.unit != TimeUnit::automatic ? parsed.unit : unit_};
    // Alone, an offset is where a clip starts; beside an onset, where it ends.
    if (parsed.stem == "offset" && !times_[start]) std::swap(times_[start], times_[end]);
    return true;
  }
  return false;
}

std::optional<std::int64_t> ClipColumns::read_time(Role role, const Row& row,
                                                   const std::string& origin) {
  const std::string cell = times_[role] ? row.cell(times_[role]->column) : "";
  if (cell.empty()) return std::nullopt;
  const Time& time = *times_[role];
  if (time.unit == TimeUnit::automatic) {
    throw InputError(
        fmt::format("{0}: the unit of \"{1}\" ({2}) is ambiguous\n"
                    "  Set data.clip_unit to s, ms or us, or name it in the heading, as in {1}_ms.",
                    origin, time.heading, cell));
  }
  const double t_us = parse_number(cell).value_or(NAN) * microseconds_in(time.unit);
  if (!(std::abs(t_us) <= 0x1p53)) {
    throw InputError(
        fmt::format("{}: \"{}\" is \"{}\"\n  Write a number, with no unit or thousands separator.",
                    origin, time.heading, cell));
  }
  grouping_.note(cell, [&] { return origin; });
  return std::llround(t_us);
}

std::optional<Clip> ClipColumns::read(const Row& row, const std::string& origin) {
  const std::optional<std::int64_t> start_us = read_time(start, row, origin);
  std::optional<std::int64_t> stop_us = read_time(end, row, origin);
  if (start_us && !stop_us) {
    if (const auto length_us = read_time(duration, row, origin)) stop_us = *start_us + *length_us;
  }
  if (!start_us && !stop_us) return std::nullopt;
  const Clip clip{start_us.value_or(0), stop_us.value_or(Clip::endless)};
  if (clip.start_us < clip.stop_us) return clip;
  check_marks();
  throw InputError(
      fmt::format("{}: the sample starts at {} us and ends at {} us\n"
                  "  Give an end that is after the start, or call the column duration.",
                  origin, clip.start_us, clip.stop_us));
}

void ClipColumns::check_marks() const {
  for (const std::optional<Time>& time : times_) {
    if (time && time->unit != TimeUnit::automatic) grouping_.check(time->unit);
  }
}

std::optional<Columns> as_header(const Row& row, TimeUnit clip_unit) {
  // Most rows are not one, and show it at once.
  const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
  if (row.cells.size() <= 2 && std::ranges::any_of(row.cells, is_number)) return std::nullopt;
  Columns columns;
  columns.clip = ClipColumns(clip_unit);
  columns.width = row.cells.size();
  std::vector<std::size_t> unknown;
  const auto* best = sample_headings.end();
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const Heading heading(row.cells[i]);
    const auto* rank = std::ranges::find(sample_headings, heading.stem);
    if (std::ranges::count(answer_headings, heading.stem) > 0) {
      columns.answers.push_back(i);
    } else if (const std::optional<int> number = value_number(heading.stem)) {
      columns.values.emplace(*number, i);
    } else if (std::ranges::count(split_headings, heading.stem) > 0) {
      columns.split = i;
    } else if (heading.stem == "group" || heading.stem == "groupid") {
      columns.group = i;
    } else if (rank < best) {
      best = rank;
      columns.sample = i;
    } else if (rank == sample_headings.end() && !columns.clip.claim(row.cells[i], i)) {
      if (row.spaced)
        return std::nullopt;  // A sentence that happens to mention samples and classes.
      if (heading.unit != TimeUnit::automatic) columns.unused_time = row.cells[i];
      unknown.push_back(i);
    }
  }
  if (columns.answers.empty() && columns.values.empty()) guess_label(columns, unknown);
  if (best == sample_headings.end() || (columns.answers.empty() && columns.values.empty()))
    return std::nullopt;
  return columns;
}

Columns by_position(const Row& row) {
  Columns columns;
  while (row.cells[columns.sample].empty()) ++columns.sample;
  for (std::size_t i = columns.sample + 1; i < row.cells.size(); ++i) columns.answers.push_back(i);
  return columns;
}

}  // namespace snn
