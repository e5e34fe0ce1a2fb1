// A series as lines of text, from a logger or a spreadsheet.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/files/limits.hpp"
#include "datasets/files/text_lines.hpp"
#include "datasets/signals/cells.hpp"
#include "datasets/signals/columns.hpp"
#include "datasets/signals/decimal_marks.hpp"
#include "datasets/signals/signal_table.hpp"
#include "datasets/tables/headings.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Cells = std::vector<std::string_view>;

bool is_value(std::string_view cell) { return parse_reading(cell) || parse_clock(cell); }

bool are_units(const std::vector<std::string>& cells) {
  const auto words = std::ssize(cells) - std::ranges::count(cells, "");
  return 2 * std::ranges::count_if(cells, is_unit_cell) > words;
}

/// A line near the start, split as it would be if it were a row.
struct OpeningLine {
  OpeningLine(std::string_view line, std::int64_t position) : text(line), number(position) {
    if (is_table_comment(line)) return;
    std::ptrdiff_t best = 0;
    Cells cells;
    for (const char candidate : table_separators) {
      split_cells(line, candidate, cells);
      const std::ptrdiff_t found = std::ranges::count_if(cells, is_value);
      const std::ptrdiff_t score = 2 * found - std::ssize(cells);
      if (found == 0 || (cells.size() < 2 && values > 0) || (width > 1 && score <= best)) continue;
      best = score;
      values = found;
      width = cells.size();
      separator = candidate;
      // Commas and spaces may also stand within the cells.
      if (width > 1 && candidate != ',') break;
    }
  }

  std::string text;
  std::int64_t number;
  std::ptrdiff_t values = 0;
  std::size_t width = 0;
  char separator = ';';
};

class SeriesText final : public SignalTable {
 public:
  SeriesText(ByteStream bytes, int channels) : lines_(std::move(bytes)) {
    name = lines_.bytes().name();
    is_live = lines_.bytes().is_live();
    read_opening(channels);
    // The fullest line shows what a row is like. Of equal ones the last is least likely a title.
    const auto fullest =
        std::ranges::max_element(opening_.rbegin(), opening_.rend(), {}, &OpeningLine::values);
    if (fullest == opening_.rend() || fullest->values == 0) {
      lines_.bytes().fail(
          "its content is text, but has no rows of numbers\n"
          "  Write a line for each instant, below a line of headings such as time_s,x,y,z.");
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): lines are erased below.
    const OpeningLine model = *fullest;
    separator_ = model.separator;
    find_first_row(model);
    const std::size_t width = usual_width(model);
    include_faulty_rows(width);
    find_headings(width);
    // Below one heading, "0,5" is one number.
    if (separator_ == ',' && model.width == 2 && channels == 1 && header_.empty() && next_ > 0 &&
        !is_table_comment(opening_[next_ - 1].text) &&
        opening_[next_ - 1].text.find(',') == std::string::npos && parse_number(model.text)) {
      separator_ = ';';
      headings = {opening_[next_ - 1].text};
    }
    limits::check(name, headings.size(), limits::signal_columns, "columns");
    cells_.clear();
  }

  bool next() override {
    std::int64_t following = line_ + 1;  // The line of the row, unless empty ones come first.
    while (const std::optional<std::string_view> line = next_line()) {
      if (line->empty()) continue;
      if (is_table_comment(*line) || std::ranges::count(header_, *line) > 0) {
        following = line_ + 1;
        continue;
      }
      has_empty_rows = has_empty_rows || (!cells_.empty() && line_ > following);
      split_cells(*line, separator_, cells_);
      if (cells_.size() <= headings.size() || is_table_comment(cells_[headings.size()])) {
        cells_.resize(headings.size());
        return true;
      }
      throw InputError(fmt::format(
          "{}: has {} cells, but the table has {} columns\n"
          "  With decimal commas or thousands separators, put semicolons between the columns.",
          place(), cells_.size(), headings.size()));
    }
    marks_.check();
    return false;
  }

  bool ready() override { return next_ < opening_.size() || lines_.ready(); }

  double number(std::size_t column) override {
    const std::string_view cell = cells_[column];
    const std::optional<double> value = parse_reading(cell);
    if (!value && is_missing_cell(cell)) return NAN;
    if (!value)
      fail(column, "Write a finite number such as -1.25, with no unit or thousands separator.");
    marks_.note(cell, *value, column, *this);
    return *value;
  }

  double time(std::size_t column, TimeUnit& unit) override {
    const std::string_view cell = cells_[column];
    if (parse_number(cell) || is_missing_cell(cell)) return number(column);
    const std::optional<double> seconds = parse_clock(cell);
    if (!seconds) {
      fail(column,
           "Write times as numbers, or as in 2024-03-01 12:00:00.25. If the rows are evenly "
           "spaced, input.signal.time may be none.");
    }
    unit = TimeUnit::s;
    return *seconds;
  }

  std::string label(std::size_t column) override {
    const std::string_view cell = cells_[column];
    if (parse_number(cell)) return SignalTable::label(column);
    // These two are common names for a class of all that is of no interest.
    const std::string word = lower_case(cell);
    return is_missing_cell(cell) && word != "none" && word != "null" ? "" : std::string(cell);
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}:{}", name, line_); }

 private:
  [[noreturn]] void fail(std::size_t column, std::string_view advice) const {
    throw InputError(fmt::format(
        "{}: column {} has \"{}\"\n  {}", place(),
        headings[column].empty() ? std::to_string(column + 1) : '"' + headings[column] + '"',
        cells_[column].substr(0, 40), advice));
  }

  void read_opening(int channels) {
    constexpr std::size_t most_lines = 200;
    bool has_row = false;
    for (std::size_t bytes = 0; opening_.size() < most_lines && bytes < limits::header_bytes;) {
      if (has_row && !lines_.ready()) break;
      const std::optional<std::string_view> line = lines_.next();
      if (!line) break;
      if (unwrapped(*line).empty()) continue;
      // There may be any number of comments. The last two may have the headings and the units.
      if (opening_.size() > most_lines / 2 && !has_row && is_table_comment(*line))
        opening_.erase(opening_.begin());
      const OpeningLine& added = opening_.emplace_back(unwrapped(*line), lines_.number());
      has_row = has_row || added.values >= channels;
      bytes += line->size();
    }
  }

  /// It has numbers, or lacks them, in most of the columns in which the model has them.
  void find_first_row(const OpeningLine& model) {
    Cells wanted;
    split_cells(model.text, separator_, wanted);
    const auto is_row = [&](const OpeningLine& line) {
      split_cells(line.text, separator_, cells_);
      if (is_table_comment(line.text) || std::ranges::none_of(cells_, is_value)) return false;
      cells_.resize(wanted.size());
      std::ptrdiff_t words = 0;
      for (std::size_t i = 0; i < wanted.size(); ++i)
        words += is_value(wanted[i]) && !is_value(cells_[i]) && !is_missing_cell(cells_[i]) ? 1 : 0;
      return 2 * words < model.values;
    };
    next_ = std::ranges::find_if(opening_, is_row) - opening_.begin();
    // A title may be a date or a number. Then a line without numbers comes before any full row.
    for (std::size_t i = next_; opening_[i].values < model.values; ++i) {
      const OpeningLine& line = opening_[i];
      if (line.values > 0 || is_table_comment(line.text)) continue;
      split_cells(line.text, separator_, cells_);
      if (cells_.size() >= model.width && !std::ranges::all_of(cells_, is_missing_cell))
        next_ = i + 1;
    }
    // What pandas calls columns without names, with or without its column of row numbers.
    std::string counted;
    for (std::size_t i = 0; i < model.width; ++i) counted += fmt::format("{}{}", separator_, i);
    const std::string& first = opening_[next_].text;
    if (next_ == 0 && opening_.size() > 1 && model.width > 1 &&
        (first == counted.substr(0, counted.rfind(separator_)) ||
         (first == counted.substr(1) && model.text.find('.') != std::string::npos))) {
      opening_.erase(opening_.begin());
    }
  }

  /// That of most rows, so that one with a cell too many does not hide the headings.
  [[nodiscard]] std::size_t usual_width(const OpeningLine& model) const {
    std::vector<std::size_t> widths;
    for (std::size_t i = next_; i < opening_.size(); ++i) {
      if (opening_[i].values > 0) widths.push_back(opening_[i].width);
    }
    std::ranges::sort(widths);
    const std::size_t median = widths.empty() ? 0 : widths[widths.size() / 2];
    return median > 1 ? std::min(median, model.width) : model.width;
  }

  /// Lines such as "0,ERR,ERR" below the headings are rows, whose faults are named like any other.
  void include_faulty_rows(std::size_t width) {
    for (std::size_t first = next_; first > 0; --first) {
      const std::string& text = opening_[first - 1].text;
      const std::vector<std::string> cells = headings_in(text, separator_);
      const bool repeats =
          cells.size() > 1 && std::ranges::count(cells, cells.front()) == std::ssize(cells);
      const bool is_faulty =
          cells.size() < width || repeats || std::ranges::any_of(cells, is_value);
      if (is_faulty && !are_units(cells)) continue;
      // Above headings that look faulty, such as "x,x", may be a comment or a padded title.
      const bool is_title =
          is_table_comment(text) || 2 * std::ranges::count(cells, "") >= std::ssize(cells);
      if (cells.size() == width && !is_title) next_ = first;
      return;
    }
  }

  /// The headings are in the line above the first row, or above a row of units there.
  void find_headings(std::size_t width) {
    const auto above = [&](std::size_t distance) {
      return next_ < distance ? std::vector<std::string>{}
                              : headings_in(opening_[next_ - distance].text, separator_);
    };
    std::size_t distance = 1;
    while (distance < next_ && is_table_comment(opening_[next_ - distance].text) &&
           above(distance).size() < width) {
      ++distance;
    }
    headings = above(distance);
    const std::vector<std::string> upper = above(distance + 1);
    // Channels may be named by their units, as in "time,kW,kWh", below a title with commas.
    const bool is_header = names_times_or_labels(headings) && !names_times_or_labels(upper);
    if (upper.size() >= std::max(width, headings.size()) && are_units(headings) && !is_header) {
      units = std::exchange(headings, upper);
      header_.push_back(opening_[next_ - distance++].text);
    }
    const bool is_prose = separator_ == ' ' && headings.size() != width;
    if (headings.size() < width || is_prose) {
      for (std::size_t i = next_; i < opening_.size(); ++i)
        width = std::max(width, opening_[i].width);
      headings.assign(width, "");
      return;
    }
    header_.push_back(opening_[next_ - distance].text);
    for (std::size_t i = 0; i < units.size(); ++i) {
      const bool is_time = Heading("t " + units[i]).unit != TimeUnit::automatic;
      if (is_time && Heading(headings[i]).unit == TimeUnit::automatic)
        headings[i] += fmt::format(" ({})", trim(units[i], "()[]"));
    }
  }

  std::optional<std::string_view> next_line() {
    if (next_ < opening_.size()) {
      line_ = opening_[next_].number;
      return opening_[next_++].text;
    }
    const std::optional<std::string_view> line = lines_.next();
    line_ = lines_.number();
    return line ? std::optional(unwrapped(*line)) : std::nullopt;
  }

  TextLines lines_;
  std::vector<OpeningLine> opening_;
  std::size_t next_ = 0;             ///< The first line of `opening_` that has yet to be used.
  std::vector<std::string> header_;  ///< Its lines, which joined files repeat.
  char separator_ = ',';
  Cells cells_;
  std::int64_t line_ = 0;
  DecimalMarks marks_;
};

}  // namespace

std::unique_ptr<SignalTable> open_text_table(ByteStream bytes, int channels) {
  return std::make_unique<SeriesText>(std::move(bytes), channels);
}

}  // namespace snn
