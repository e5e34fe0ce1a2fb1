// Numbers in binary records and in whole arrays, as NumPy, HDF5 and MATLAB store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "datasets/tables/headings.hpp"
#include "datasets/tables/number_table.hpp"

namespace snn {

struct Field {
  std::string name;
  std::size_t offset = 0;
  NumberType type;
};

/// `count` records, each with one or more of a table's columns.
struct Records {
  ByteStream bytes;
  std::uint64_t count = 0;
  std::size_t record_bytes = 0;
  std::vector<Field> fields;
};

/// Joins records side by side. Throws InputError unless there are equally many of each.
std::unique_ptr<NumberTable> record_table(std::string name, std::vector<Records> parts);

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

/// By their names.
Layout layout_of_arrays(std::span<const NumberArray> arrays);
/// The columns of events that have an array for each field, or one of pairs for x and y. The names
/// must make a complete layout.
std::vector<Records> field_records(std::span<const NumberArray> arrays);

}  // namespace snn
