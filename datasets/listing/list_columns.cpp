#include "datasets/listing/list_columns.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "datasets/tables/headings.hpp"

namespace snn {
namespace {

/// The better name for the sample's column comes first: a table may have an "id" and a "file".
constexpr std::array<std::string_view, 10> sample_headings{
    "path",      "filepath", "file",     "filename", "input",
    "recording", "sample",   "sampleid", "name",     "id"};
constexpr std::array<std::string_view, 11> answer_headings{
    "class",     "classid", "classlabel", "classname",  "category", "label",
    "labelname", "digit",   "target",     "targetfile", "output"};

constexpr std::array<std::string_view, 4> split_headings{"split", "set", "subset", "partition"};

/// Beside a file and its times, one other column can only be the label.
void guess_label(Columns& columns, const std::vector<std::size_t>& unknown) {
  if (!columns.clip.any()) return;
  if (unknown.size() == 1) columns.answers = unknown;
  if (unknown.empty() && columns.group)
    columns.answers = {*std::exchange(columns.group, std::nullopt)};
}

}  // namespace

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
