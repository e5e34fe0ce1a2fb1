// Quantities as people read them.
#pragma once

#include <fmt/format.h>

#include <array>

#include "snn/format.hpp"

namespace snn::app {

/// "512 B" or "1.5 MiB".
inline std::string format_bytes(std::size_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
  double amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.1f} {}", amount, units[unit]);
}

}  // namespace snn::app
