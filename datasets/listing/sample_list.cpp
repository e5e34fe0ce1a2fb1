#include "datasets/listing/sample_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/formats/formats.hpp"
#include "datasets/listing/table.hpp"
#include "datasets/listing/value_columns.hpp"
#include "snn/error.hpp"

namespace snn {

namespace fs = std::filesystem;

namespace {

/// The better name for the sample's column comes first: a table may have an "id" and a "file".
constexpr std::array<std::string_view, 10> sample_headings{
    "path",      "filepath", "file",     "filename", "input",
    "recording", "sample",   "sampleid", "name",     "id"};
constexpr std::array<std::string_view, 8> answer_headings{
    "class", "classid", "classlabel", "label", "digit", "target", "targetfile", "output"};

struct Columns {
  std::size_t sample = 0;
  std::vector<std::size_t> answers;  ///< Each holds a label or a target file.
  ValueColumns values;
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

std::string origin_of(const Row& row, const fs::path& list) {
  return fmt::format("{}:{}", list.string(), row.line);
}

bool is_target_file(const std::string& cell) { return is_event_file(cell) || is_count_file(cell); }

fs::path portable_path(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return name;
}

std::optional<fs::path> with_any_suffix(const fs::path& stem) {
  for (const EventFormat& format : event_formats()) {
    for (const std::string& suffix : {std::string(format.suffix), upper_case(format.suffix)}) {
      fs::path file = stem.string() + suffix;
      if (is_file(file)) return file;
    }
  }
  return std::nullopt;
}

/// "1.000" and "1,000" are one in some countries and a thousand in others.
bool may_group_thousands(std::string_view id) {
  return id.size() > 4 && id.find_first_of(".,") == id.size() - 4 && parse_number(id).has_value();
}

std::optional<fs::path> find_recording(const std::string& id, const fs::path& folder) {
  if (id.empty()) return std::nullopt;
  fs::path named = folder / portable_path(id);
  if (is_event_file(named) && is_file(named)) return named;
  if (auto file = with_any_suffix(named)) return file;
  if (is_file(named)) return named;  // Its reader will say what is wrong with it.
  const std::optional<int> number = parse_whole_number(id);
  if (!number || may_group_thousands(id)) return std::nullopt;
  return with_any_suffix(folder / std::to_string(*number));
}

/// Errs towards yes: a first row with a mistake in it must be reported, not taken for a title.
bool looks_like_sample(const Row& row, const Columns& columns, const fs::path& folder) {
  const std::string id = row.cell(columns.sample);
  if (parse_number(id) || is_event_file(id) || find_recording(id, folder)) return true;
  const auto has_number = [&](const auto& value) {
    return parse_number(row.cell(value.second)).has_value();
  };
  if (std::ranges::any_of(columns.values, has_number)) return true;
  return std::ranges::any_of(columns.answers, [&](std::size_t column) {
    const std::string cell = row.cell(column);
    return is_target_file(cell) ||
           (parse_number(cell) && (columns.answers.size() == 1 || !row.spaced));
  });
}

/// The header's position if there is one above the first recording, else 0. Whatever stands above a
/// header is a title, even "Digits 2024".
std::size_t header_position(const std::vector<Row>& rows, const fs::path& folder) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Row& row = rows[i];
    if (as_header(row)) return i;
    if (!row.comment && find_recording(row.cells[by_position(row).sample], folder)) break;
  }
  return 0;
}

void add_answer(Entry& entry, const std::string& cell, const fs::path& folder) {
  const bool is_target = is_target_file(cell);
  if (is_target ? !entry.target.empty() : entry.label >= 0) {
    throw InputError(
        fmt::format("{}: \"{}\" follows the sample's {}\n"
                    "  Remove it, or name the columns in a header such as \"sample,class\".",
                    entry.origin, cell, is_target ? "target" : "label"));
  }
  if (is_target) {
    entry.target = folder / portable_path(cell);
    return;
  }
  entry.label = parse_whole_number(cell).value_or(-1);
  if (entry.label < 0) {
    throw InputError(
        fmt::format("{}: \"{}\" is neither a label nor a target file\n"
                    "  A label is a whole number from 0; a target ends in one of {}, .bsn.\n"
                    "  Regression targets need a header such as \"sample,value\".",
                    entry.origin, cell, event_suffixes()));
  }
}

Entry parse_entry(const Row& row, const Columns& columns, const fs::path& list,
                  const fs::path& folder, ValueReader& values) {
  Entry entry{.input = {}, .origin = origin_of(row, list)};
  entry.values = values.read(row, columns.values, columns.width, entry.origin);
  const std::string id = row.cell(columns.sample);
  for (const std::size_t column : columns.answers) {
    const std::string cell = row.cell(column);
    if (!cell.empty()) add_answer(entry, cell, folder);
  }
  if (id.empty() || (entry.label < 0 && entry.target.empty() && entry.values.empty())) {
    throw InputError(fmt::format("{}: expected a sample and its {}, but found only \"{}\"",
                                 entry.origin,
                                 columns.values.empty() ? "label (such as 12 7)" : "values",
                                 id.empty() ? row.cells.back() : id));
  }
  const std::optional<fs::path> file = find_recording(id, folder);
  if (!file) {
    throw InputError(fmt::format(
        "{}: sample \"{}\" has no file: tried {} as it is and with each of {}\n  {}", entry.origin,
        id, (folder / id).string(), event_suffixes(),
        may_group_thousands(id) ? "Write the number without a thousands separator or decimals."
                                : "Correct the line, or pass --data with the recordings' folder."));
  }
  entry.input = *file;
  return entry;
}

}  // namespace

std::vector<Entry> read_sample_list(const fs::path& list, const fs::path& folder) {
  const std::vector<Row> rows = read_table(list);
  std::vector<Entry> entries;
  std::optional<Columns> named;
  ValueReader values;
  for (std::size_t i = header_position(rows, folder); i < rows.size(); ++i) {
    const Row& row = rows[i];
    if (const auto header = as_header(row)) {  // Joined lists repeat it.
      check_value_columns(header->values, origin_of(row, list));
      named = header;
    } else if (!row.comment) {
      const Columns columns = named ? *named : by_position(row);
      const bool is_title = entries.empty() && !looks_like_sample(row, columns, folder);
      if (!is_title) entries.push_back(parse_entry(row, columns, list, folder, values));
    }
  }
  if (entries.empty()) {
    throw InputError(
        fmt::format("{}: lists no samples\n"
                    "  Each line needs a sample and its label, as in \"12 7\" for the file 12.bs2.",
                    list.string()));
  }
  return entries;
}

}  // namespace snn
