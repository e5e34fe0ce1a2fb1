// Lines and cells of text, however it was saved.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"
#include "datasets/files/byte_stream.hpp"
#include "snn/input_spec.hpp"

namespace snn {

/// Reads lines as UTF-8, without their ends and the invisible characters that pasting leaves.
class TextLines {
 public:
  explicit TextLines(ByteStream bytes);

  /// The view lasts until the next call. Throws InputError if the content is not text.
  std::optional<std::string_view> next();
  /// Whether next() would return without waiting for the writer of a live stream.
  bool ready();
  /// Of the last line, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }
  [[nodiscard]] const ByteStream& bytes() const { return bytes_; }

 private:
  bool read_more();
  /// Whether the text has a byte so far after `at_`. It reads more if needed.
  bool has_byte(std::size_t ahead);
  std::string_view cleaned(std::string_view line);

  ByteStream bytes_;
  TextBlocks blocks_;
  std::string_view description_;
  std::string text_;
  std::size_t at_ = 0;
  std::string line_;
  std::int64_t number_ = 0;
  bool after_return_ = false;
};

/// Replaces `cells` by the line's, trimmed and unquoted, without empty ones at the end. A space as
/// the separator stands for any run of blanks.
void split_cells(std::string_view line, char separator, std::vector<std::string_view>& cells);

inline constexpr std::string_view table_separators = "\t;,| ";

/// Without the padding and the quotes that a spreadsheet gives a line that it kept in one cell.
std::string_view unwrapped(std::string_view line);
/// Whether a line of a table of numbers starts with #, % or //.
bool is_table_comment(std::string_view line);
/// The cells of such a table's header, which may be a comment.
std::vector<std::string> headings_in(std::string_view line, char separator);

/// Whether the line starts with a value such as #N/A, which is no comment.
bool is_spreadsheet_error(std::string_view line);

/// A finite number, with a decimal point or comma.
std::optional<double> parse_number(std::string_view cell);
/// A number such as "7", "7.0" or "7e0" that fits an int.
std::optional<int> parse_whole_number(std::string_view cell);

/// Finds out whether the mark in times such as 1.200 and 1,200 may separate thousands.
class Grouping {
 public:
  /// `place` is only called for the first such time.
  template <class Place>
  void note(std::string_view cell, const Place& place) {
    const std::size_t mark = cell.find_first_of(".,");
    if (mark == std::string_view::npos) {
      whole_ = true;
    } else if (mark == 0 || mark > 3 || cell.size() != mark + 4 || cell[0] == '0') {
      decimal_ = cell[mark];
    } else if (first_.empty()) {
      first_ = cell;
      place_ = place();
    }
  }

  /// Throws InputError unless another time shows the mark to be decimal, or the unit makes it
  /// likely.
  void check(TimeUnit unit) const;

 private:
  std::string first_;
  std::string place_;
  bool whole_ = false;
  char decimal_ = '\0';  ///< The mark of a time in which it cannot separate thousands.
};

}  // namespace snn
