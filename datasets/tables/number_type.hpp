#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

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

}  // namespace snn
