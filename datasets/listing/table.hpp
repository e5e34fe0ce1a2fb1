// Sample lists as editors and spreadsheets save them: their rows, and which column holds what.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/files/text_lines.hpp"
#include "datasets/pipeline/cut.hpp"

namespace snn {

struct Row {
  int line = 0;                    ///< From 1.
  std::vector<std::string> cells;  ///< Trimmed and unquoted; the last is not empty.
  bool comment = false;            ///< The line began with '#', which is not part of the cells.
  bool spaced = false;             ///< Only spaces separated the cells, so it may be prose.

  /// Empty beyond the end of the row.
  [[nodiscard]] std::string cell(std::size_t column) const {
    return column < cells.size() ? cells[column] : "";
  }
};

/// The rows that are not blank, in UTF-8. Each is split as the header is, else at its tabs, else
/// its semicolons, else its commas, else its spaces.
std::vector<Row> read_table(const InputFile& file);

/// The columns that say where in its recording a sample starts and ends.
class ClipColumns {
 public:
  ClipColumns() = default;
  /// `unit` is for headings that name none.
  explicit ClipColumns(TimeUnit unit) : unit_(unit) {}

  /// Whether the heading is that of a start, an end or a duration.
  bool claim(std::string_view heading, std::size_t column);
  [[nodiscard]] bool any() const { return times_[start] || times_[end]; }

  /// Empty if the row has none of them.
  std::optional<Clip> read(const Row& row, const std::string& origin);
  /// Once all rows are read: throws InputError if their times may have thousands separators.
  void check_marks() const;

 private:
  enum Role : std::uint8_t { start, end, duration };
  struct Time {
    std::string heading;
    std::size_t column;
    TimeUnit unit;
  };

  std::optional<std::int64_t> read_time(Role role, const Row& row, const std::string& origin);

  TimeUnit unit_ = TimeUnit::automatic;
  std::array<std::optional<Time>, 3> times_;
  Grouping grouping_;
};

/// The columns of a header by their number, which is 0 for a plain "value".
using ValueColumns = std::multimap<int, std::size_t>;

struct Columns {
  std::size_t sample = 0;
  std::vector<std::size_t> answers;  ///< Each holds a label or a target file.
  ValueColumns values;
  ClipColumns clip;
  std::optional<std::size_t> split;
  std::optional<std::size_t> group;
  std::string unused_time;  ///< A heading with a unit of time that is none of the clip's.
  std::size_t width = 0;    ///< Of the header, if there is one.
};

/// Empty unless the row is a header. `clip_unit` is for times whose headings name none.
std::optional<Columns> as_header(const Row& row, TimeUnit clip_unit = TimeUnit::automatic);

/// Without a header, the first cell that is not empty is the sample and the rest are answers.
Columns by_position(const Row& row);

}  // namespace snn
