// Making a batch of samples of numbers on the device: scaled, moved at random, and mixed.
#pragma once

#include <cmath>
#include <cstdint>

#include "core/ops/batch.hpp"
#include "core/ops/motion.hpp"
#include "snn/numbers.hpp"

namespace snn::ops {

/// For the three types of Numbers.
SNN_INLINE float load_number(const void* data, Element element, Index i) {
  if (element == Element::u8) return static_cast<const std::uint8_t*>(data)[i];
  if (element == Element::i16) return static_cast<const std::int16_t*>(data)[i];
  return static_cast<const float*>(data)[i];
}

struct ChannelScale {
  float mean = 0;
  float deviation = 1;

  SNN_INLINE float operator()(float x) const { return (x - mean) / deviation; }
};

/// Writes every step of the input. What is drawn depends on the seed, the step and the sample, and
/// not on its batch slot.
struct FillNumbers {
  const std::uint64_t* words;
  const SampleRange* ranges;  ///< By sample, as are the layouts.
  const Numbers::Layout* layouts;
  int samples;     ///< A batch slot beyond these is empty.
  Index capacity;  ///< If not 0, `words` are those of StageSamples.
  const ChannelScale* scales;
  Shape shape;
  Batch batch;

  AugmentSpec spec;
  Random random;
  int augmented;     ///< The samples from this one on stay as they are.
  int sample_steps;  ///< Of the input, for the random crop in time.

  /// For mixup, in step with Batch::order; null without it. Staged partners follow the batch.
  const int* partners;
  const MixedLabel* mixes;
  MixedLabel* batch_mixes;  ///< Receives those of this batch, for the loss.

  Index first_step;
  Tensor input;

  /// An item is one feature in a run of steps, which share the work of finding its pixel.
  static constexpr int run_steps = 8;
  static constexpr int task_items = 512;

  [[nodiscard]] SNN_INLINE Index items() const {
    return Index{ceil_div(input.steps, +run_steps)} * input.features;
  }
  [[nodiscard]] SNN_INLINE Index slices() const { return ceil_div<Index>(items(), task_items); }
  [[nodiscard]] SNN_INLINE Index tasks() const { return input.batch * slices(); }
  [[nodiscard]] SNN_INLINE static int width() { return 256; }

  /// A sample, and how it is changed in this step.
  struct Source {
    const void* data = nullptr;  ///< Null for none.
    Numbers::Layout layout{};
    Motion motion{};
    Index first_step = 0;
  };

  /// Where a feature of the input lies in a step of a source, among four of its numbers.
  struct Place {
    int index = 0;
    int below = 0;  ///< From there to the next row.
    float right_share = 0, lower_share = 0;
    bool outside = false;  ///< It is black: 0 before the scaling.
    bool hidden = false;   ///< It is 0 after the scaling.
  };

  [[nodiscard]] SNN_INLINE Source source(int sample, Index staged_at) const {
    if (sample < 0 || sample >= samples) return {};
    Source own{words + (capacity > 0 ? staged_at * capacity : ranges[sample].first),
               layouts[sample], Motion{}, first_step};
    if (sample >= augmented) return own;
    const Random draws = random.stream(batch.clock->step).stream(sample);
    own.motion = Motion::draw(spec, pixel_grid(shape), draws);
    if (spec.crop_area == 1) {  // Whole pixels need no interpolation, which would blur.
      own.motion.x = floorf(own.motion.x + 0.5F);
      own.motion.y = floorf(own.motion.y + 0.5F);
    }
    if (spec.crop) own.first_step += one_of(max(own.layout.steps - sample_steps, 0) + 1, draws, 7);
    return own;
  }

  /// Goes back through the motion.
  [[nodiscard]] SNN_INLINE Place locate(const Motion& m, int feature) const {
    const Shape grid = pixel_grid(shape);
    const int pixel = feature / grid.channels;
    const int row = pixel / grid.width;
    const int column = pixel - row * grid.width;
    const auto last_x = static_cast<float>(grid.width - 1);
    const auto last_y = static_cast<float>(grid.height - 1);
    const float u = static_cast<float>(column) - last_x / 2 - m.x;
    const float v = static_cast<float>(row) - last_y / 2 - m.y;
    const float determinant = m.xx * m.yy - m.xy * m.yx;
    const float x = (m.yy * u - m.xy * v) / determinant + last_x / 2;
    const float y = (m.xx * v - m.yx * u) / determinant + last_y / 2;
    const bool inside = x >= -0.5F && x <= last_x + 0.5F && y >= -0.5F && y <= last_y + 0.5F;
    const float near_x = inside ? clamped(x, 0.0F, last_x) : 0;
    const float near_y = inside ? clamped(y, 0.0F, last_y) : 0;
    const auto left = static_cast<int>(near_x);
    const auto top = static_cast<int>(near_y);
    return {((feature - pixel * grid.channels) * grid.height + top) * grid.width + left,
            grid.width,
            near_x - static_cast<float>(left),
            near_y - static_cast<float>(top),
            !inside,
            m.hides(column, row)};
  }

  /// Bilinear. A number whose share is 0 is not read, and may lie beyond the edge.
  [[nodiscard]] SNN_INLINE float read(const Source& from, const Place& place,
                                      const ChannelScale& scale, int step) const {
    const Index t = from.layout.held ? 0 : from.first_step + step;
    if (from.data == nullptr || place.hidden || t >= from.layout.steps) return 0;
    if (place.outside) return scale(0);
    const auto along_row = [&](Index i) {
      const float left = load_number(from.data, from.layout.element, i);
      if (place.right_share == 0) return left;
      return left + place.right_share * (load_number(from.data, from.layout.element, i + 1) - left);
    };
    const Index index = t * input.features + place.index;
    float value = along_row(index);
    if (place.lower_share != 0)
      value += place.lower_share * (along_row(index + place.below) - value);
    return scale(value / from.layout.divisor);
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const auto b = static_cast<int>(task / slices());
    const Index first = task % slices() * task_items;
    const bool mixing = partners != nullptr;
    const MixedLabel mix = mixing ? mixes[batch.clock->cursor + b] : MixedLabel{0, 0};
    if (mixing && first == 0) team.once([&] { batch_mixes[b] = mix; });
    const Source own = source(batch.sample(b), b);
    const Source other = source(mixing ? partners[batch.clock->cursor + b] : -1, input.batch + b);
    const bool still = own.layout.held && (other.data == nullptr || other.layout.held);
    const auto first_run = static_cast<int>(first / input.features);
    const auto first_feature = static_cast<int>(first % input.features);

    team.each_in_turn(static_cast<int>(min<Index>(task_items, items() - first)), [&](int i) {
      const int start = (first_run + (first_feature + i) / input.features) * run_steps;
      const int feature = (first_feature + i) % input.features;
      const ChannelScale scale = scales[feature % shape.channels];
      const Place place = locate(own.motion, feature);
      const Place other_place = other.data != nullptr ? locate(other.motion, feature) : Place{};
      float value = 0;
      for (int step = start; step < min(start + run_steps, input.steps); ++step) {
        if (step == start || !still) {
          value = read(own, place, scale, step);
          if (other.data != nullptr)
            value += mix.weight * (read(other, other_place, scale, step) - value);
        }
        input.set(Index{step} * input.batch + b, feature, value);
      }
    });
  }
};

}  // namespace snn::ops
