#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace snn::viz {

/// Of the finite values; the others are only counted.
struct Histogram {
  double start = 0;  ///< The lower edge of the first bin.
  double width = 1;
  std::vector<std::int64_t> counts{};
  double lowest = 0;
  double highest = 0;
  double mean = 0;
  double deviation = 0;
  std::int64_t zeros = 0;
  std::int64_t not_finite = 0;
};

/// Up to 64 bins. Quantized values get equally many of their levels in each.
Histogram histogram_of(std::span<const float> values);

}  // namespace snn::viz
