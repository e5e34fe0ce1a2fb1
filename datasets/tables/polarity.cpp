#include "datasets/tables/polarity.hpp"

#include <algorithm>

namespace snn {

std::optional<std::size_t> PolarityColumn::restore(std::vector<double>& values) {
  std::optional<std::size_t> first_highest;
  for (std::size_t row = 0; row < values.size(); ++row) {
    has_zero_ |= values[row] == 0;
    has_one_ |= values[row] == 1;
    if (!(values[row] > 1)) continue;
    if (is_unsigned_minus_one(values[row])) {
      if (!first_highest) first_highest = row;
    } else if (replaced_) {
      return row;
    } else {
      has_channel_ = true;
    }
  }
  if (!first_highest || has_channel_) return std::nullopt;
  // Beside 0 alone it may as well mean ON, as white does in an image.
  if (has_zero_ && !replaced_) return has_one_ ? std::nullopt : first_highest;
  std::ranges::replace_if(values, is_unsigned_minus_one, 0);
  replaced_ = true;
  return std::nullopt;
}

}  // namespace snn
