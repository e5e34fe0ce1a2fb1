// Text tables as editors and spreadsheets save them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "datasets/files/text_lines.hpp"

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

}  // namespace snn
