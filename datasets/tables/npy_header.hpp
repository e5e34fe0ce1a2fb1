// The header of NumPy's .npy: a Python dictionary of the type, the order and the shape.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "datasets/files/archive.hpp"
#include "datasets/tables/records.hpp"

namespace snn {

struct NpyHeader {
  /// Leaves `bytes` at the array's first item.
  explicit NpyHeader(ByteStream& bytes);

  /// Such as "(28, 28)".
  [[nodiscard]] std::string shape_text() const;

  std::vector<Field> fields;  ///< One without a name, unless the array is structured.
  bool structured = false;
  std::size_t item_bytes = 0;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  std::uint64_t items = 1;
  std::string comment;  ///< What follows the dictionary.
};

/// The arrays of a .npz file, and their names without ".npy".
struct NpzFile {
  explicit NpzFile(InputFile archive);

  [[nodiscard]] ByteStream open(std::size_t index) const {
    return open_member(file, members[index]);
  }

  InputFile file;
  std::vector<Member> members;
  std::vector<std::string> names;
};

}  // namespace snn
