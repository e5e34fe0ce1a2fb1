// Activity as small pictures, for GIFs and terminals.
#pragma once

#include <cstdint>
#include <vector>

#include "viz/activity.hpp"

namespace snn::viz {

/// Levels from -1 to 1, row by row. Negative ones stand for OFF events and negative numbers, and
/// NaN for the gaps between feature maps.
struct Plane {
  Plane(int columns, int rows)
      : width(columns), height(rows), levels(static_cast<std::size_t>(columns) * rows) {}

  [[nodiscard]] float at(int x, int y) const { return levels[std::int64_t{y} * width + x]; }
  float& at(int x, int y) { return levels[std::int64_t{y} * width + x]; }

  int width;
  int height;
  std::vector<float> levels;
};

/// Whether it is better seen as pictures than as a raster.
bool has_maps(const Shape& shape);

/// Two counts of a pixel's events as one level, which is full at `full` events.
float polarity_level(float off, float on, float full);

/// Steps [first, last) as one map for each channel, tiled to about `aspect`, its width over its
/// height. With `polarities`, two channels make one picture.
Plane maps_of(const Activity& activity, std::int64_t first, std::int64_t last, double aspect,
              bool polarities);

/// Time across and neurons down, in at most `columns` by `rows`.
Plane raster_of(const Activity& activity, int columns, int rows, bool polarities);

/// The smallest factor for shrink() that makes it fit.
int shrink_factor(const Plane& plane, int columns, int rows);
/// Each block of `factor` by `factor` as its level of largest magnitude.
Plane shrink(const Plane& plane, int factor);

}  // namespace snn::viz
