#include "datasets/listing/sample_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "datasets/formats/formats.hpp"
#include "datasets/listing/clip_columns.hpp"
#include "datasets/listing/value_columns.hpp"
#include "snn/error.hpp"

namespace snn {

namespace {

/// The better name for the sample's column comes first: a table may have an "id" and a "file".
constexpr std::array<std::string_view, 10> sample_headings{
    "path",      "filepath", "file",     "filename", "input",
    "recording", "sample",   "sampleid", "name",     "id"};
constexpr std::array<std::string_view, 11> answer_headings{
    "class",     "classid", "classlabel", "classname",  "category", "label",
    "labelname", "digit",   "target",     "targetfile", "output"};

struct Columns {
  std::size_t sample = 0;
  std::vector<std::size_t> answers;  ///< Each holds a label or a target file.
  ValueColumns values;
  ClipColumns clip;
  std::size_t width = 0;  ///< Of the header, if there is one.
};

/// "#Sample ID" and "sample_id" both give "sampleid".
std::string as_heading(std::string_view cell) {
  std::string heading = lower_case(cell);
  std::erase_if(heading, [](char c) { return c == '#' || c == ' ' || c == '_' || c == '-'; });
  return heading;
}

std::optional<Columns> as_header(const Row& row) {
  Columns columns;
  columns.width = row.cells.size();
  const auto* best = sample_headings.end();
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const std::string heading = as_heading(row.cells[i]);
    const auto* rank = std::ranges::find(sample_headings, heading);
    if (std::ranges::count(answer_headings, heading) > 0) {
      columns.answers.push_back(i);
    } else if (const std::optional<int> number = value_number(heading)) {
      columns.values.emplace(*number, i);
    } else if (columns.clip.claim(row.cells[i], i)) {
      continue;
    } else if (rank < best) {
      best = rank;
      columns.sample = i;
    } else if (row.spaced && rank == sample_headings.end()) {
      return std::nullopt;  // A sentence that happens to mention samples and classes.
    }
  }
  if (best == sample_headings.end() || (columns.answers.empty() && columns.values.empty()))
    return std::nullopt;
  return columns;
}

/// Without a header, the first cell that is not empty is the sample and the rest are answers.
Columns by_position(const Row& row) {
  Columns columns;
  while (row.cells[columns.sample].empty()) ++columns.sample;
  for (std::size_t i = columns.sample + 1; i < row.cells.size(); ++i) columns.answers.push_back(i);
  return columns;
}

bool is_target_file(const std::string& cell) { return is_event_file(cell) || is_count_file(cell); }

class ListReader {
 public:
  ListReader(const std::string& list, FileFinder& files, TimeUnit clip_unit)
      : list_(list), files_(files), clip_unit_(clip_unit) {}

  std::vector<Entry> read(const std::vector<Row>& rows) {
    std::vector<Entry> entries;
    std::optional<Columns> named;
    for (std::size_t i = header_position(rows); i < rows.size(); ++i) {
      const Row& row = rows[i];
      if (const auto header = as_header(row)) {  // Joined lists repeat it.
        check_value_columns(header->values, origin_of(row));
        named = header;
      } else if (!row.comment) {
        const Columns columns = named ? *named : by_position(row);
        const bool is_title =
            entries.empty() && !looks_like_sample(row, columns, named.has_value());
        if (!is_title) entries.push_back(parse_entry(row, columns));
      }
    }
    return entries;
  }

 private:
  [[nodiscard]] std::string origin_of(const Row& row) const {
    return fmt::format("{}:{}", list_, row.line);
  }

  /// Errs towards yes: a first row with a mistake in it must be reported, not taken for a title.
  bool looks_like_sample(const Row& row, const Columns& columns, bool below_header) {
    const std::string id = row.cell(columns.sample);
    if (parse_number(id) || files_.kind().matches(id) || files_.sample(id)) return true;
    const auto has_number = [&](const auto& value) {
      return parse_number(row.cell(value.second)).has_value();
    };
    if (std::ranges::any_of(columns.values, has_number)) return true;
    return std::ranges::any_of(columns.answers, [&](std::size_t column) {
      const std::string cell = row.cell(column);
      return is_target_file(cell) || (below_header && !cell.empty()) ||
             (parse_number(cell) && (columns.answers.size() == 1 || !row.spaced));
    });
  }

  /// The header's position if there is one above the first recording, else 0. Whatever stands above
  /// a header is a title, even "Digits 2024".
  std::size_t header_position(const std::vector<Row>& rows) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Row& row = rows[i];
      if (as_header(row)) return i;
      if (!row.comment && files_.sample(row.cells[by_position(row).sample])) break;
    }
    return 0;
  }

  void add_answer(Entry& entry, const std::string& cell, bool below_header) {
    const bool is_target = is_target_file(cell);
    const bool is_name = !is_target && !parse_number(cell) && !is_spreadsheet_error(cell);
    const bool labelled = entry.label >= 0;
    const bool named = !entry.class_name.empty();
    // Headings may announce a number and a name. The number then counts.
    if (is_target      ? !entry.target.empty()
        : below_header ? (is_name ? named : labelled)
                       : labelled || named) {
      throw InputError(fmt::format(
          "{}: \"{}\" follows the sample's {}\n"
          "  Remove it, or name the columns in a header such as \"file,label,start_ms,end_ms\".",
          entry.origin, cell, is_target ? "target" : "label"));
    }
    if (is_target) {
      entry.target = files_.exactly(cell);
    } else if (is_name) {
      entry.class_name = cell;
    } else if (entry.label = parse_whole_number(cell).value_or(-1); entry.label < 0) {
      throw InputError(fmt::format(
          "{}: \"{}\" is neither a label nor a target file\n"
          "  A label is a whole number from 0 or a name; a target is an event file or .bsn.\n"
          "  Regression targets need a header such as \"sample,value\".",
          entry.origin, cell));
    }
  }

  Entry parse_entry(const Row& row, const Columns& columns) {
    Entry entry{.input = {}, .origin = origin_of(row)};
    entry.values = values_.read(row, columns.values, columns.width, entry.origin);
    entry.clip = columns.clip.read(row, clip_unit_, entry.origin);
    if (entry.clip && row.cells.size() > columns.width) {
      throw InputError(
          fmt::format("{}: has {} cells, but the header has {}\n"
                      "  With decimal commas, separate the columns by semicolons.",
                      entry.origin, row.cells.size(), columns.width));
    }
    const std::string id = row.cell(columns.sample);
    for (const std::size_t column : columns.answers) {
      const std::string cell = row.cell(column);
      if (!cell.empty()) add_answer(entry, cell, columns.width > 0);
    }
    if (entry.label >= 0) entry.class_name.clear();
    if (id.empty() || (entry.label < 0 && entry.class_name.empty() && entry.target.empty() &&
                       entry.values.empty())) {
      throw InputError(fmt::format("{}: expected a sample and its {}, but found only \"{}\"",
                                   entry.origin,
                                   columns.values.empty() ? "label (such as 12 7)" : "values",
                                   id.empty() ? row.cells.back() : id));
    }
    const std::optional<std::filesystem::path> file = files_.sample(id);
    if (!file) {
      throw InputError(
          fmt::format("{}: sample \"{}\" has no file: tried {} as it is and with each of {}\n  {}",
                      entry.origin, id, files_.exactly(id).string(), files_.kind().suffix_list(),
                      may_group_thousands(id)
                          ? "Write the number without a thousands separator or decimals."
                          : "Correct the line, or pass --data with the recordings' folder."));
    }
    entry.input = *file;
    return entry;
  }

  const std::string& list_;
  FileFinder& files_;
  TimeUnit clip_unit_;
  ValueReader values_;
};

/// Among names, a number is a name too. Among numbers, a name is more likely a slip.
void settle_names(std::vector<Entry>& entries) {
  const auto is_named = [](const Entry& entry) { return !entry.class_name.empty(); };
  const auto names = std::ranges::count_if(entries, is_named);
  const auto numbers = std::ranges::count_if(entries, [](const Entry& e) { return e.label >= 0; });
  if (names == 0) return;
  if (names <= numbers) {
    const Entry& odd = *std::ranges::find_if(entries, is_named);
    throw InputError(
        fmt::format("{}: the label \"{}\" is a name, but most others are numbers\n"
                    "  Give every class a number from 0, or every class a name.",
                    odd.origin, odd.class_name));
  }
  for (Entry& entry : entries) {
    if (entry.label >= 0) entry.class_name = std::to_string(std::exchange(entry.label, -1));
  }
}

}  // namespace

std::vector<Entry> read_sample_list(const std::vector<Row>& rows, const std::string& list,
                                    FileFinder& files, TimeUnit clip_unit) {
  std::vector<Entry> entries = ListReader(list, files, clip_unit).read(rows);
  if (entries.empty()) {
    throw InputError(
        fmt::format("{}: lists no samples\n"
                    "  Each line needs a sample and its label, as in \"12 7\" for the file 12.bs2.",
                    list));
  }
  settle_names(entries);
  return entries;
}

}  // namespace snn
