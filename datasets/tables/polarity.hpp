#pragma once

#include <optional>
#include <vector>

namespace snn {

/// Whether it is what an unsigned integer of 8, 16, 32 or 64 bits makes of -1.
constexpr bool is_unsigned_minus_one(double value) {
  return value == 0xff || value == 0xffff || value == 0xffffffff || value == 0x1p64;
}

/// Tells an unsigned -1 for OFF from the channels 255 and 65535, by the values beside it.
class PolarityColumn {
 public:
  /// Replaces each unsigned -1 in a block by 0. Returns the row of a value that leaves it unclear.
  std::optional<std::size_t> restore(std::vector<double>& values);

 private:
  bool has_zero_ = false;
  bool has_one_ = false;
  bool has_channel_ = false;
  bool replaced_ = false;
};

}  // namespace snn
