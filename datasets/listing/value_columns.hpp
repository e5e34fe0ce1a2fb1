// The columns of a sample list that hold regression targets.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/listing/table.hpp"

namespace snn {

/// The columns of a header by their number, which is 0 for a plain "value".
using ValueColumns = std::multimap<int, std::size_t>;

/// 3 for "value3", and 0 for "value" and "values". The heading is in lower case, without spaces.
std::optional<int> value_number(std::string_view heading);

/// Refuses numbers that repeat or leave a gap. `origin` is the header's file and line.
void check_value_columns(const ValueColumns& columns, std::string_view origin);

/// Reads the values of one list, whose decimal mark must not change: beside 0,5 the cell 1.250 may
/// well be over a thousand.
class ValueReader {
 public:
  /// Empty if all the row's value cells are. The header has `width` cells.
  std::vector<double> read(const Row& row, const ValueColumns& columns, std::size_t width,
                           std::string_view origin);

 private:
  void check_mark(const std::string& cell, int line, std::string_view origin);

  std::string first_marked_;
  int first_line_ = 0;
};

}  // namespace snn
