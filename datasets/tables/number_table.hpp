// Events as columns of numbers, which is how text, NumPy and HDF5 files hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "datasets/formats/decoder.hpp"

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

using Column = std::vector<double>;

class NumberTable {
 public:
  virtual ~NumberTable() = default;

  /// Replaces each column by its next block_records values or fewer; none at the end. What is not a
  /// number is NaN.
  virtual void read(std::vector<Column>& columns) = 0;
  [[nodiscard]] virtual std::string name() const = 0;
  /// How a column is stored. Text has no type.
  [[nodiscard]] virtual NumberType type(std::size_t /*column*/) const { return {}; }
  /// The file and the line or row, for a row of the last block.
  [[nodiscard]] virtual std::string place(std::size_t row) const = 0;
  /// What stood in a cell of the last block that gave NaN.
  [[nodiscard]] virtual std::string found(std::size_t /*row*/, std::size_t /*column*/) const {
    return "not a number";
  }

  /// After the first block: throws InputError if this column cannot be trusted as times.
  virtual void check_times(std::size_t /*column*/, TimeUnit /*unit*/) const {}

  std::vector<std::string> headings;  ///< Empty if the columns have no names.
  std::int64_t offset_us = 0;         ///< What the times count from.
};

/// Finds the columns and the unit of time from the headings, the options or the first block.
DecoderPtr decode_table(std::unique_ptr<NumberTable> table, FileInfo info,
                        const ReadOptions& options);

}  // namespace snn
