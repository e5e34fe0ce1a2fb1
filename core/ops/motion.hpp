// The random changes in space that augmentation makes to events and to numbers alike.
#pragma once

#include <cmath>
#include <numbers>

#include "core/random.hpp"
#include "snn/shape.hpp"
#include "snn/training_spec.hpp"

namespace snn::ops {

/// Uniform from -limit to limit.
SNN_INLINE float within(double limit, const Random& draws, std::uint64_t counter) {
  return static_cast<float>(limit) * (2 * draws.uniform(counter) - 1);
}

/// Uniform over the whole numbers from 0 to count - 1.
SNN_INLINE int one_of(int count, const Random& draws, std::uint64_t counter) {
  return static_cast<int>((draws.bits(counter) >> 32U) * static_cast<std::uint64_t>(count) >> 32U);
}

/// An input as augmentation sees it. A flat one counts as a row of pixels.
SNN_INLINE Shape pixel_grid(const Shape& shape) {
  return shape.height == 1 && shape.width == 1 ? Shape{1, 1, shape.channels} : shape;
}

/// What happens to one sample: a matrix about the centre, then a shift, and then a hole is cut.
struct Motion {
  float xx = 1, xy = 0, yx = 0, yy = 1, x = 0, y = 0;
  int hole_x = 0, hole_y = 0, hole_side = 0;

  /// Stored runs depend on the counters. 4, 7 and those from 8 on are for changes in time.
  SNN_INLINE static Motion draw(const AugmentSpec& spec, const Shape& grid, const Random& draws) {
    const bool line = grid.height == 1;
    const float angle = line ? 0 : within(spec.rotate_degrees * std::numbers::pi / 180, draws, 0);
    const float size = 1 + within(spec.scale, draws, 1);
    const float x_size = draws.uniform(2) < spec.flip_x ? -size : size;
    const float y_size = draws.uniform(3) < spec.flip_y ? -size : size;
    Motion motion{x_size * cosf(angle),         -y_size * sinf(angle),
                  x_size * sinf(angle),         y_size * cosf(angle),
                  within(spec.shift, draws, 5), line ? 0 : within(spec.shift, draws, 6)};
    const Random more = draws.stream(0);
    if (spec.crop_area < 1) motion.zoom_first(static_cast<float>(spec.crop_area), grid, more);
    if (const int padding = spec.crop_padding; padding > 0) {
      motion.x += static_cast<float>(one_of(2 * padding + 1, more, 4) - padding);
      motion.y += line ? 0 : static_cast<float>(one_of(2 * padding + 1, more, 5) - padding);
    }
    if (spec.cutout > 0 && more.uniform(6) < spec.cutout_probability) {
      motion.hole_side = spec.cutout;
      motion.hole_x = one_of(grid.width, more, 7) - spec.cutout / 2;
      motion.hole_y = one_of(grid.height, more, 8) - spec.cutout / 2;
    }
    return motion;
  }

  /// Lets a random rectangle fill the input. The ratio of its sides is log-uniform within 4/3 of
  /// the input's, as far as it fits.
  SNN_INLINE void zoom_first(float min_area, const Shape& grid, const Random& draws) {
    constexpr float log_max_ratio = 0.28768207F;  // ln(4/3)
    const float area = min_area + (1 - min_area) * draws.uniform(0);
    const float ratio = expf(within(min(log_max_ratio, -logf(area)), draws, 1));
    const float across = grid.height == 1 ? area : sqrtf(area * ratio);
    const float down = area / across;
    const float centre_x = within(1, draws, 2) * (1 - across) * static_cast<float>(grid.width) / 2;
    const float centre_y = within(1, draws, 3) * (1 - down) * static_cast<float>(grid.height) / 2;
    xx /= across;
    yx /= across;
    xy /= down;
    yy /= down;
    x -= xx * centre_x + xy * centre_y;
    y -= yx * centre_x + yy * centre_y;
  }

  [[nodiscard]] SNN_INLINE bool hides(int column, int row) const {
    return column >= hole_x && column < hole_x + hole_side && row >= hole_y &&
           row < hole_y + hole_side;
  }
};

}  // namespace snn::ops
