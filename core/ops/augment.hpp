// Binning events that have been moved in space and time at random.
#pragma once

#include <cmath>
#include <numbers>

#include "core/ops/batch.hpp"
#include "core/random.hpp"
#include "snn/training_spec.hpp"

namespace snn::ops {

/// What is drawn depends on the seed, the step and the sample, and not on its place in the batch.
struct BinAugmented {
  BinEvents plain;
  AugmentSpec spec;
  Random random;
  int samples;  ///< Those from this one on are binned as they are.
  Shape shape;
  double length_us;  ///< Of a sample.

  /// The change of one sample: a matrix about the centre, then a shift.
  struct Motion {
    float xx, xy, yx, yy, x, y;
    double stretch, start_us;
  };

  [[nodiscard]] SNN_INLINE Index tasks() const { return plain.tasks(); }
  [[nodiscard]] SNN_INLINE static int width() { return BinEvents::width(); }

  SNN_INLINE static float within(double limit, const Random& draws, std::uint64_t counter) {
    return static_cast<float>(limit) * (2 * draws.uniform(counter) - 1);
  }

  [[nodiscard]] SNN_INLINE Motion draw(const Random& draws, std::uint32_t last_us) const {
    const bool line = shape.height == 1;
    const float angle = line ? 0 : within(spec.rotate_degrees * std::numbers::pi / 180, draws, 0);
    const float size = 1 + within(spec.scale, draws, 1);
    const float x_size = draws.uniform(2) < spec.flip_x ? -size : size;
    const float y_size = draws.uniform(3) < spec.flip_y ? -size : size;
    const double stretch = 1 + within(spec.stretch, draws, 4);
    const double spare_us = spec.crop ? max(stretch * last_us - length_us, 0.0) : 0;
    return {x_size * cosf(angle),
            -y_size * sinf(angle),
            x_size * sinf(angle),
            y_size * cosf(angle),
            within(spec.shift, draws, 5),
            line ? 0 : within(spec.shift, draws, 6),
            stretch,
            spare_us * draws.uniform(7)};
  }

  /// Returns whether the event stays on the sensor. A flat input counts as a row of pixels.
  SNN_INLINE bool move(const Motion& m, std::uint32_t& index) const {
    const bool flat = shape.height == 1 && shape.width == 1;
    const auto channels = static_cast<std::uint32_t>(flat ? 1 : shape.channels);
    const int columns = flat ? shape.channels : shape.width;
    const auto pixel = static_cast<int>(index / channels);
    const int row = pixel / columns;
    const float centre_x = static_cast<float>(columns - 1) / 2;
    const float centre_y = static_cast<float>(shape.height - 1) / 2;
    const float u = static_cast<float>(pixel - row * columns) - centre_x;
    const float v = static_cast<float>(row) - centre_y;
    const auto x = static_cast<int>(floorf(m.xx * u + m.xy * v + m.x + centre_x + 0.5F));
    const auto y = static_cast<int>(floorf(m.yx * u + m.yy * v + m.y + centre_y + 0.5F));
    index = static_cast<std::uint32_t>(y * columns + x) * channels + index % channels;
    return x >= 0 && x < columns && y >= 0 && y < shape.height;
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const BinEvents::Recording own = plain.recording(task);
    if (own.count == 0) return;
    const Random draws = random.stream(plain.batch.clock->step).stream(own.sample);
    const Motion motion = draw(draws, own.events[own.count - 1].t_us);
    plain.bin(team, task, own, [&](Spike& event, Index i) {
      if (own.sample >= samples) return true;
      const double t_us = motion.stretch * event.t_us - motion.start_us;
      const double jittered = t_us + within(1000 * spec.jitter_ms, draws, 8 + 2 * i);
      event.t_us = static_cast<std::uint32_t>(clamped(jittered, 0.0, 4e9));
      return t_us >= 0 && draws.uniform(9 + 2 * i) >= spec.drop && move(motion, event.index);
    });
  }
};

}  // namespace snn::ops
