// Numbers in binary records, as NumPy and HDF5 store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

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

}  // namespace snn
