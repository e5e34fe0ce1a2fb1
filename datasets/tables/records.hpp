// Numbers in binary records, as NumPy and HDF5 store them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "datasets/tables/number_table.hpp"

namespace snn {

struct NumberType {
  enum class Kind : std::uint8_t { other, integer, natural, real };

  Kind kind = Kind::other;
  std::size_t bytes = 0;
  bool big_endian = false;

  /// Integers of 1, 2, 4 and 8 bytes, and IEEE numbers of 2, 4 and 8.
  [[nodiscard]] bool readable() const;
  /// Converts numbers that lie `stride` bytes apart. A type that is not readable gives NaN.
  void read(const char* first, std::size_t stride, std::span<double> numbers) const;
};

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
