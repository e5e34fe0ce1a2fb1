// Events in whole arrays of numbers, as NumPy and MATLAB store them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "datasets/tables/records.hpp"

namespace snn {

struct NumberArray {
  std::string name;
  std::vector<std::uint64_t> shape;
  bool column_major = false;
  NumberType type;
  Reopen open;  ///< Gives the bytes from the first number on.
};

/// Whether it has a row, or a column, of a few numbers for each event.
bool is_event_matrix(std::span<const std::uint64_t> shape);
/// The columns of such a matrix, which have no names.
std::vector<Records> matrix_records(const NumberArray& matrix);

/// The columns of events that have an array for each field, or one of pairs for x and y. The names
/// must make a complete layout.
std::vector<Records> field_records(std::span<const NumberArray> arrays);

}  // namespace snn
