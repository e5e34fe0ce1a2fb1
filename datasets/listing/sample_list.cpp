#include "datasets/listing/sample_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "core/text.hpp"
#include "datasets/formats/formats.hpp"
#include "datasets/listing/layout.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

constexpr std::size_t max_spaces_in_path = 16;

/// Whether one of the next rows has the same second cell, which is then a class's name.
bool shares_label(const std::vector<Row>& rows, std::size_t i) {
  const auto later =
      std::span(rows).subspan(i + 1).first(std::min<std::size_t>(rows.size() - i - 1, 200));
  return rows[i].cells.size() == 2 && std::ranges::any_of(later, [&](const Row& row) {
           return row.cell(1) == rows[i].cells[1];
         });
}

bool is_target_file(const std::string& cell) { return is_event_file(cell) || is_count_file(cell); }

std::size_t read_split(const std::string& cell, const std::string& origin) {
  if (const std::optional<std::size_t> split = split_named(cell)) return *split;
  throw InputError(
      fmt::format("{}: the sample's split is \"{}\", and not train, validation or test\n"
                  "  Write one of these in each row, or give the column another heading.",
                  origin, cell));
}

/// "arm up/1.csv 0" has more cells than a sample and its label. If some of its first cells together
/// name a file, they become one.
Row with_spaces_in_path(Row row, FileFinder& files) {
  if (!row.spaced || row.comment) return row;
  std::string path = row.cells[0];
  for (std::size_t i = 1; i < row.cells.size() && i <= max_spaces_in_path; ++i) {
    path += ' ' + row.cells[i];
    // A row such as "12 7" is a sample and its label, and needs no search.
    if ((i + 1 == row.cells.size() && !files.kind().matches(path)) || !files.sample(path)) continue;
    row.cells.erase(row.cells.begin(), row.cells.begin() + static_cast<std::ptrdiff_t>(i));
    row.cells[0] = path;
    break;
  }
  return row;
}

/// Reads the values of one list, whose decimal mark must not change: beside 0,5 the cell 1.250 may
/// well be over a thousand.
class ValueReader {
 public:
  /// Empty if all the row's value cells are. The header has `width` cells.
  std::vector<double> read(const Row& row, const ValueColumns& columns, std::size_t width,
                           std::string_view origin) {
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
        throw InputError(fmt::format(
            "{}: the value in column {} is {}\n"
            "  Write a finite number such as -1.25, with no unit or thousands separator.",
            origin, column + 1, cell.empty() ? "missing" : '"' + cell + '"'));
      }
      check_mark(cell, row.line, origin);
      values.push_back(*value);
    }
    return values;
  }

 private:
  void check_mark(const std::string& cell, int line, std::string_view origin) {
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

  std::string first_marked_;
  int first_line_ = 0;
};

/// Refuses numbers that repeat or leave a gap. `origin` is the header's file and line.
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

class ListReader {
 public:
  ListReader(const std::string& list, FileFinder& files, TimeUnit clip_unit)
      : list_(list), files_(files), clip_unit_(clip_unit) {}

  std::vector<Entry> read(const std::vector<Row>& rows, std::vector<std::string>& warnings) {
    std::vector<Entry> entries;
    std::optional<Columns> named;
    for (std::size_t i = header_position(rows); i < rows.size(); ++i) {
      const Row& row = rows[i];
      if (const auto header = as_header(row, clip_unit_)) {  // Joined lists repeat it.
        check_value_columns(header->values, origin_of(row));
        if (named) named->clip.check_marks();
        named = header;
      } else if (!row.comment) {
        Columns unnamed = named ? Columns{} : by_position(row);
        Columns& columns = named ? *named : unnamed;
        const bool is_title =
            entries.empty() && !looks_like_sample(row, columns) && !shares_label(rows, i);
        if (!is_title) entries.push_back(parse_entry(row, columns));
      }
    }
    if (named) named->clip.check_marks();
    if (named && !named->unused_time.empty()) {
      warnings.push_back(
          fmt::format("{}: the column \"{}\" is not used; those of a clip are start and end", list_,
                      named->unused_time));
    }
    return entries;
  }

 private:
  [[nodiscard]] std::string origin_of(const Row& row) const {
    return fmt::format("{}:{}", list_, row.line);
  }

  /// Errs towards yes: a first row with a mistake in it must be reported, not taken for a title.
  bool looks_like_sample(const Row& row, const Columns& columns) {
    const std::string id = row.cell(columns.sample);
    if (parse_number(id) || files_.kind().matches(id) || files_.sample(id)) return true;
    const auto has_number = [&](const auto& value) {
      return parse_number(row.cell(value.second)).has_value();
    };
    if (std::ranges::any_of(columns.values, has_number)) return true;
    return std::ranges::any_of(columns.answers, [&](std::size_t column) {
      const std::string cell = row.cell(column);
      return is_target_file(cell) ||
             (columns.width > 0 && !row.spaced && !cell.empty() && cell[0] != '(' &&
              cell[0] != '[') ||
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
    // Headings may announce a number and a name.
    if (is_target      ? !entry.target.empty()
        : below_header ? (is_name ? named : labelled)
                       : labelled || named) {
      throw InputError(fmt::format(
          "{}: \"{}\" follows the sample's {}, and there can be only one\n"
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

  Entry parse_entry(const Row& row, Columns& columns) {
    Entry entry{.input = {}, .origin = origin_of(row)};
    entry.values = values_.read(row, columns.values, columns.width, entry.origin);
    entry.clip = columns.clip.read(row, entry.origin);
    if (columns.split) entry.split = read_split(row.cell(*columns.split), entry.origin);
    if (columns.group) entry.group = normal_form(row.cell(*columns.group), true);
    entry.group_is_listed = !entry.group.empty();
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
  const auto is_named = [](const Entry& e) { return !e.class_name.empty() && e.label < 0; };
  const auto is_numbered = [](const Entry& e) { return e.class_name.empty() && e.label >= 0; };
  const auto names = std::ranges::count_if(entries, is_named);
  const auto numbers = std::ranges::count_if(entries, is_numbered);
  if (names == 0) return;
  if (names <= numbers) {
    const Entry& odd = *std::ranges::find_if(entries, is_named);
    throw InputError(
        fmt::format("{}: the label \"{}\" is a name, but most others are numbers\n"
                    "  Give every class a number from 0, or every class a name.",
                    odd.origin, odd.class_name));
  }
  for (Entry& entry : entries) {
    if (is_numbered(entry)) entry.class_name = std::to_string(std::exchange(entry.label, -1));
  }
}

}  // namespace

std::vector<Entry> read_sample_list(const std::vector<Row>& rows, const std::string& list,
                                    FileFinder& files, TimeUnit clip_unit,
                                    std::vector<std::string>& warnings) {
  std::vector<Row> joined;
  joined.reserve(rows.size());
  for (const Row& row : rows) joined.push_back(with_spaces_in_path(row, files));
  std::vector<Entry> entries = ListReader(list, files, clip_unit).read(joined, warnings);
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
