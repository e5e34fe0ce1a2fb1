// From a sensor's events to the inputs of a network, with the model's preprocessing.
#pragma once

#include <cmath>
#include <cstdint>

#include "deploy/c/runtime/signals.hpp"

namespace snn::embedded {

/// In the order of snn_fate.
enum class Fate : std::uint8_t { binned, merged, refractory, cropped, outside };

struct SensorAxis {
  int first;   ///< Where the crop starts.
  int length;  ///< Of the crop; 0 without one.
  int downsample;
  int span;  ///< The pixels from `first` on that reach the input.

  [[nodiscard]] bool crops(int at) const {
    return length > 0 && (at < first || at - first >= length);
  }
  [[nodiscard]] bool spans(int at) const { return at >= first && at - first < span; }
  [[nodiscard]] int moved(int at) const { return (at - first) / downsample; }
};

struct Sensor {
  double dt_us;
  bool rounds;  ///< Whether an event falls in the nearest step.
  SensorAxis columns, rows;
  bool swap_xy, flip_x, flip_y, flip_polarity, merge_polarity;
  int channels, height, width;  ///< Of the input.
  std::uint32_t refractory_us;
  /// With a refractory time: for each pixel, the low bits of its last event's time plus 1, or 0.
  std::uint32_t* last_kept;

  [[nodiscard]] Index step_of(std::int64_t t_us) const {
    const double steps = static_cast<double>(t_us) / dt_us;
    return static_cast<Index>(rounds ? rint(steps) : floor(steps));
  }

  [[nodiscard]] bool is_refractory(std::int64_t t_us, int x, int y) const {
    if (refractory_us == 0) return false;
    std::uint32_t& last = last_kept[(y - rows.first) * columns.span + (x - columns.first)];
    const std::uint32_t now = static_cast<std::uint32_t>(t_us) + 1;
    if (last != 0 && min(now - last, last - now) < refractory_us) return true;
    last = now;
    return false;
  }

  template <class T>
  [[nodiscard]] Fate push(const Row<T>& input, std::int64_t t_us, int x, int y, int p) const {
    if (columns.crops(x) || rows.crops(y)) return Fate::cropped;
    if (!columns.spans(x) || !rows.spans(y) || p < 0) return Fate::outside;
    if (is_refractory(t_us, x, y)) return Fate::refractory;
    int column = swap_xy ? rows.moved(y) : columns.moved(x);
    int row = swap_xy ? columns.moved(x) : rows.moved(y);
    if (flip_x) column = width - 1 - column;
    if (flip_y) row = height - 1 - row;
    if (flip_polarity && p <= 1) p = 1 - p;
    if (merge_polarity) p = 0;
    if (p >= channels) return Fate::outside;
    const int index = (row * width + column) * channels + p;
    if (Row<T>::binary && input[index] != 0) return Fate::merged;
    input.add(index, 1);
    return Fate::binned;
  }
};

}  // namespace snn::embedded
