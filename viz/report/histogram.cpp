#include "viz/report/histogram.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

namespace snn::viz {
namespace {

constexpr double most_bins = 64;

/// The distance between neighbouring levels, or 0 if the values do not look quantized.
double level_step(std::span<const float> values, double range) {
  constexpr std::size_t looked_at = 4096;
  constexpr double most_levels = 1024;
  std::set<float> levels;
  for (std::size_t i = 0; i < values.size(); i += values.size() / looked_at + 1) {
    if (std::isfinite(values[i])) levels.insert(values[i]);
  }
  double step = range;
  double previous = -std::numeric_limits<double>::infinity();
  for (const double level : levels) {
    step = std::min(step, level - previous);
    previous = level;
  }
  const auto on_grid = [&](double level) {
    return std::abs(std::remainder(level - previous, step)) < step / 100;
  };
  return range < most_levels * step && std::ranges::all_of(levels, on_grid) ? step : 0;
}

}  // namespace

Histogram histogram_of(std::span<const float> values) {
  Histogram h{.lowest = std::numeric_limits<double>::max(),
              .highest = std::numeric_limits<double>::lowest()};
  for (const double x : values) {
    if (!std::isfinite(x)) {
      ++h.not_finite;
      continue;
    }
    h.lowest = std::min(h.lowest, x);
    h.highest = std::max(h.highest, x);
    h.mean += x;
    h.zeros += x == 0 ? 1 : 0;
  }
  const auto count = static_cast<double>(std::ssize(values) - h.not_finite);
  if (count == 0) return {.not_finite = h.not_finite};
  h.mean /= count;

  const double range = h.highest - h.lowest;
  const double step = range > 0 ? level_step(values, range) : 1;
  h.start = h.lowest - step / 2;
  h.width = step > 0 ? step * std::ceil((std::round(range / step) + 1) / most_bins)
                     : range / std::clamp(std::round(2 * std::sqrt(count)), 4.0, most_bins);
  h.counts.resize(static_cast<std::size_t>(std::ceil((h.highest - h.start) / h.width - 1e-9)));
  for (const double x : values) {
    if (!std::isfinite(x)) continue;
    ++h.counts[std::min(static_cast<std::size_t>((x - h.start) / h.width), h.counts.size() - 1)];
    h.deviation += (x - h.mean) * (x - h.mean);
  }
  h.deviation = std::sqrt(h.deviation / count);
  return h;
}

}  // namespace snn::viz
