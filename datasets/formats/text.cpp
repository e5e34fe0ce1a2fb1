// Events as lines of text, from a program or a spreadsheet.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/formats/decoders.hpp"
#include "datasets/tables/headings.hpp"
#include "datasets/tables/number_table.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Cells = std::vector<std::string_view>;

constexpr std::size_t opening_lines = 200;  // Titles and headings must lie within so many.

std::optional<double> cell_value(std::string_view cell) {
  if (const std::optional<double> number = parse_number(cell)) return number;
  const std::string word = lower_case(cell);
  if (word == "true" || word == "on") return 1;
  return word == "false" || word == "off" ? std::optional(0.0) : std::nullopt;
}

/// Whether a spreadsheet has shortened a large number, as in "1.60554E+15".
bool has_lost_digits(std::string_view cell, double value) {
  if (value < 1e9) return false;
  const std::size_t exponent = cell.find_first_of("eE");
  return exponent != std::string_view::npos && static_cast<double>(exponent) < std::log10(value) &&
         (cell[exponent] == 'E' || (exponent <= 8 && value > 1e12));
}

/// A line before the events are known to have begun, split in the way that gives most numbers.
struct Line {
  Line(std::string_view line, std::int64_t position) : text(line), number(position) {
    Cells cells;
    for (const char candidate : is_table_comment(line) ? "" : table_separators) {
      split_cells(line, candidate, cells);
      const auto count =
          std::ranges::count_if(cells, [](auto c) { return cell_value(c).has_value(); });
      if (count <= numbers) continue;
      numbers = count;
      words = std::ssize(cells) - count - std::ranges::count(cells, "");
      separator = candidate;
    }
  }

  [[nodiscard]] bool is_row() const { return numbers >= 2 && numbers > words; }

  std::string text;
  std::int64_t number;
  std::ptrdiff_t numbers = 0;
  std::ptrdiff_t words = 0;
  char separator = ' ';
};

std::vector<Line> read_opening(TextLines& lines) {
  std::vector<Line> opening;
  for (std::size_t rows = 0, bytes = 0; rows < 8 && opening.size() < opening_lines;) {
    if (rows > 0 && !lines.ready()) break;
    const std::optional<std::string_view> line = lines.next();
    if (!line) break;
    if (unwrapped(*line).empty()) continue;
    limits::check(lines.bytes().name(), bytes += line->size(), limits::line_bytes,
                  "bytes before its first events");
    const Line& added = opening.emplace_back(unwrapped(*line), lines.number());
    if (added.is_row()) ++rows;
    // There may be any number of comments. The last may have the headings.
    if (opening.size() > opening_lines / 2 && is_table_comment(added.text)) {
      opening.erase(opening.end() - 2);
    }
  }
  return opening;
}

class TextTable : public NumberTable {
 public:
  explicit TextTable(ByteStream bytes) : lines_(std::move(bytes)), opening_(read_opening(lines_)) {
    find_start();
  }

  void read(std::vector<Column>& columns) override {
    columns.resize(width_);
    first_block_ = groupings_.empty();
    groupings_.resize(width_);
    for (Column& column : columns) column.clear();
    numbers_.clear();
    faults_.clear();
    for (; next_ < opening_.size(); ++next_) {
      add_row(opening_[next_].text, opening_[next_].number, columns);
    }
    while (numbers_.size() < block_records && (numbers_.empty() || lines_.ready())) {
      const std::optional<std::string_view> line = lines_.next();
      if (!line) break;
      add_row(unwrapped(*line), lines_.number(), columns);
    }
  }

  [[nodiscard]] std::string name() const override { return lines_.bytes().name(); }
  [[nodiscard]] std::string place(std::size_t row) const override {
    return fmt::format("{}:{}", lines_.bytes().name(), numbers_[row]);
  }
  [[nodiscard]] std::string found(std::size_t row, std::size_t column) const override {
    const auto fault = faults_.find({row, column});
    return fault != faults_.end() ? fault->second : "missing";
  }

  void check_times(std::size_t column, TimeUnit unit) const override {
    groupings_[column].check(unit);
  }

  std::optional<Extent> sensor;
  bool free_clock = false;

 private:
  void find_start() {
    for (const Line& line : opening_) {
      if (const auto at = line.text.find("geometry:"); at != std::string::npos) {
        note_sensor(side_after(line.text, "geometry:"), side_after(line.text.substr(at), ","));
      }
    }
    if (find_known_headings()) return;
    next_ = std::ranges::find_if(opening_, &Line::is_row) - opening_.begin();
    if (next_ == opening_.size()) {
      if (std::ranges::all_of(opening_, is_table_comment, &Line::text)) return;
      lines_.bytes().fail(
          "its content is text, but has no rows of events\n"
          "  Write a line for each event, below a line of headings such as t,x,y,p.");
    }
    // Some programs write the sensor's width and height first, and a title may have a date.
    if (next_ + 1 < opening_.size() && opening_[next_].numbers == 2 && opening_[next_].words == 0 &&
        opening_[next_ + 1].numbers == 4) {
      split_cells(opening_[next_].text, opening_[next_].separator, cells_);
      note_sensor(side_after(cells_.front(), ""), side_after(cells_.back(), ""));
      ++next_;
    }
    separator_ = opening_[next_].separator;
    split_cells(opening_[next_].text, separator_, cells_);
    set_width(cells_.size());
    if (cells_ == Cells{"0", "1", "2", "3"}) {  // What pandas calls columns without names.
      ++next_;
      return;
    }
    if (next_ == 0 || is_table_comment(opening_[next_ - 1].text)) return;
    // Words over every column are headings that are not known. Only prose has spaces between them.
    std::vector<std::string> above = headings_in(opening_[next_ - 1].text, separator_);
    const Layout known = layout_of(above);
    const bool prose = separator_ == ' ' && !known.columns[Layout::x] && !known.columns[Layout::t];
    if (above.size() == width_ && !prose) headings = std::move(above);
  }

  /// Whatever stands above them is a title, even if it has numbers.
  bool find_known_headings() {
    std::size_t rows = 0;
    for (std::size_t i = 0; i < opening_.size() && rows < 2; ++i) {
      const auto row =
          std::find_if(opening_.begin() + static_cast<std::ptrdiff_t>(i) + 1, opening_.end(),
                       [](const Line& line) { return line.numbers >= 2; });
      rows += opening_[i].is_row() ? 1 : 0;
      if (row != opening_.end()) split_cells(row->text, row->separator, cells_);
      for (const char candidate : table_separators) {
        std::vector<std::string> names = headings_in(opening_[i].text, candidate);
        const bool prose =
            candidate == ' ' && row != opening_.end() && names.size() != cells_.size();
        if (prose || names.size() > limits::table_columns || !layout_of(names).complete()) continue;
        separator_ = row != opening_.end() ? row->separator : candidate;
        header_ = opening_[i].text;
        headings = std::move(names);
        read_notes();
        set_width(headings.size());
        next_ = i + 1;
        return true;
      }
    }
    return false;
  }

  /// faery writes the sensor's size as in "x@346", and Ranvier may add a word on the clock.
  void read_notes() {
    const Layout layout = layout_of(headings);
    if (const auto y = layout.columns[Layout::y]) {
      note_sensor(side_after(headings[*layout.columns[Layout::x]], "@"),
                  side_after(headings[*y], "@"));
    }
    free_clock = headings.back() == free_clock_mark;
  }

  void set_width(std::size_t width) {
    limits::check(lines_.bytes().name(), width_ = width, limits::table_columns, "columns");
  }

  void note_sensor(std::optional<int> width, std::optional<int> height) {
    if (width && height) sensor = {*height, *width};
  }

  void add_row(std::string_view line, std::int64_t number, std::vector<Column>& columns) {
    if (line.empty()) return;
    if ((line[0] < '0' || line[0] > '9') && (is_table_comment(line) || line == header_)) return;
    split_cells(line, separator_, cells_);
    if (cells_.empty()) return;
    numbers_.push_back(number);
    if (cells_.size() > width_ && !is_table_comment(cells_[width_])) {
      throw InputError(fmt::format(
          "{}: has {} cells, but the table has {} columns\n"
          "  With decimal commas or thousands separators, put semicolons between the columns.",
          place(numbers_.size() - 1), cells_.size(), width_));
    }
    cells_.resize(width_);
    for (std::size_t i = 0; i < width_; ++i) columns[i].push_back(value_of(cells_[i], i));
  }

  double value_of(std::string_view cell, std::size_t column) {
    const std::optional<double> value = cell.empty() ? std::nullopt : cell_value(cell);
    if (value && first_block_)
      groupings_[column].note(cell, [&] { return place(numbers_.size() - 1); });
    if (value && !has_lost_digits(cell, *value)) return *value;
    if (!cell.empty()) {
      faults_[{numbers_.size() - 1, column}] = fmt::format(
          "\"{}\"{}", cell.substr(0, 40), value ? ", whose last digits a spreadsheet has cut" : "");
    }
    return std::numeric_limits<double>::quiet_NaN();
  }

  TextLines lines_;
  std::vector<Line> opening_;
  std::size_t next_ = 0;  ///< The first line of `opening_` that has yet to be used.
  std::string header_;    ///< Joined files repeat it.
  char separator_ = ' ';
  std::size_t width_ = 0;
  Cells cells_;
  std::vector<Grouping> groupings_;
  bool first_block_ = true;
  std::vector<std::int64_t> numbers_;  ///< The line of each row of the block.
  std::map<std::pair<std::size_t, std::size_t>, std::string> faults_;
};

}  // namespace

DecoderPtr open_text(ByteStream bytes, const ReadOptions& options) {
  auto table = std::make_unique<TextTable>(std::move(bytes));
  FileInfo info{.format = "text", .sensor = table->sensor, .free_clock = table->free_clock};
  ReadOptions own = options;
  if (info.free_clock) own.time_unit = TimeUnit::us;
  return decode_table(std::move(table), std::move(info), own);
}

bool has_event_rows(ByteStream bytes) {
  TextLines lines(std::move(bytes));
  return std::ranges::any_of(read_opening(lines),
                             [](const Line& line) { return line.is_row() && line.words == 0; });
}

}  // namespace snn
