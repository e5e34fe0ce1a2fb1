#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace snn {

/// "1,183,744".
inline std::string grouped(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

/// "1 sample" or "1,000 samples".
inline std::string count_of(std::int64_t count, std::string_view noun) {
  return grouped(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace snn
