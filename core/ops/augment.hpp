// Binning events that have been moved in space and time at random.
#pragma once

#include <cmath>

#include "core/ops/batch.hpp"
#include "core/ops/motion.hpp"

namespace snn::ops {

/// The tensor must be clear. A task has a share of the events of one sample.
///
/// What is drawn depends on the seed, the step and the sample, and not on its place in the batch.
struct BinAugmented {
  BinEvents plain;
  AugmentSpec spec;
  Random random;
  int samples;  ///< Those from this one on are binned as they are.
  Shape shape;
  double length_us;  ///< Of a sample.

  [[nodiscard]] SNN_INLINE Index tasks() const { return plain.tasks(); }
  [[nodiscard]] SNN_INLINE static int width() { return 256; }

  /// Returns whether the event stays on the sensor, and out of the hole.
  SNN_INLINE bool move(const Motion& m, std::uint32_t& index) const {
    const auto channels = static_cast<std::uint32_t>(pixel_grid(shape).channels);
    const int columns = pixel_grid(shape).width;
    const auto pixel = static_cast<int>(index / channels);
    const int row = pixel / columns;
    const float centre_x = static_cast<float>(columns - 1) / 2;
    const float centre_y = static_cast<float>(shape.height - 1) / 2;
    const float u = static_cast<float>(pixel - row * columns) - centre_x;
    const float v = static_cast<float>(row) - centre_y;
    const auto x = static_cast<int>(floorf(m.xx * u + m.xy * v + m.x + centre_x + 0.5F));
    const auto y = static_cast<int>(floorf(m.yx * u + m.yy * v + m.y + centre_y + 0.5F));
    index = static_cast<std::uint32_t>(y * columns + x) * channels + index % channels;
    return x >= 0 && x < columns && y >= 0 && y < shape.height && !m.hides(x, y);
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const BinEvents::Recording own = plain.recording(task);
    if (own.count == 0) return;
    const Random draws = random.stream(plain.batch.clock->step).stream(own.sample);
    const Motion motion = Motion::draw(spec, pixel_grid(shape), draws);
    const double stretch = 1 + within(spec.stretch, draws, 4);
    const double spare_us = max(stretch * own.events[own.count - 1].t_us - length_us, 0.0);
    const double start_us = spec.crop ? spare_us * draws.uniform(7) : 0;
    const auto change = [&](Spike& event, Index i) {
      const double t_us = stretch * event.t_us - start_us;
      const double jittered = t_us + within(1000 * spec.jitter_ms, draws, 8 + 2 * i);
      event.t_us = static_cast<std::uint32_t>(clamped(jittered, 0.0, 4e9));
      return t_us >= 0 && draws.uniform(9 + 2 * i) >= spec.drop && move(motion, event.index);
    };
    const auto share = ceil_div<Index>(own.count, plain.slices);
    const Index first = task % plain.slices * share;
    team.each_in_turn(static_cast<int>(min(share, own.count - first)), [&](int i) {
      Spike event = own.events[first + i];
      if (own.sample >= samples || change(event, first + i))
        plain.add<Team>(event, own.batch_slot, 0, plain.spikes.steps);
    });
  }
};

}  // namespace snn::ops
