#include "viz/plane.hpp"

#include <algorithm>
#include <cmath>

namespace snn::viz {
namespace {

/// A single spike must be seen, however many others have.
float spike_level(float count, float full) {
  constexpr float faintest = 0.45F;
  return count > 0 ? std::min(faintest + (1 - faintest) * count / full, 1.0F) : 0;
}

float signed_level(float value, float full, Signal signal) {
  if (value == 0) return 0;
  const float share = std::min(std::abs(value) / full, 1.0F);
  return std::copysign(signal == Signal::analog ? share : spike_level(share, 1), value);
}

bool has_polarities(const Activity& activity) {
  const Shape& shape = activity.shape();
  return shape.channels == 2 && shape.size() > 2 && activity.signal() == Signal::spikes;
}

/// The number of columns that shows the maps largest.
int tile_columns(const Shape& shape, double aspect) {
  int best = 1;
  double smallest = INFINITY;
  for (int columns = 1; columns <= shape.channels; ++columns) {
    const int rows = (shape.channels + columns - 1) / columns;
    const double extent =
        std::max(columns * (shape.width + 1) / aspect, rows * (shape.height + 1.0));
    if (extent < smallest) best = columns;
    smallest = std::min(smallest, extent);
  }
  return best;
}

}  // namespace

bool has_maps(const Shape& shape) { return shape.height > 2 && shape.width > 2; }

float polarity_level(float off, float on, float full) {
  return (off > on ? -1.0F : 1.0F) * spike_level(off + on, full);
}

Plane maps_of(const Activity& activity, std::int64_t first, std::int64_t last, double aspect,
              bool polarities) {
  const Shape& shape = activity.shape();
  const std::int64_t stride = activity.stride();
  std::vector<float> sums(shape.size());
  float steps = 0;
  for (std::int64_t i = first / stride; i * stride < last && i < activity.frames(); ++i) {
    for (const Activity::Entry& entry : activity.frame(i)) sums[entry.neuron] += entry.value;
    steps += static_cast<float>(std::min(stride, activity.steps() - i * stride));
  }
  const Signal signal = activity.signal();
  const float full = signal == Signal::spikes
                         ? std::max(steps / 6, 2.0F)
                         : activity.peak() * (signal == Signal::analog ? steps : 1);
  const int pixels = shape.height * shape.width;
  if (polarities && has_polarities(activity)) {
    Plane plane(shape.width, shape.height);
    for (int i = 0; i < pixels; ++i)
      plane.levels[i] = polarity_level(sums[i], sums[pixels + i], full);
    return plane;
  }
  const int columns = tile_columns(shape, aspect);
  const int rows = (shape.channels + columns - 1) / columns;
  Plane plane(columns * (shape.width + 1) - 1, rows * (shape.height + 1) - 1);
  std::ranges::fill(plane.levels, NAN);
  for (int i = 0; i < shape.size(); ++i) {
    const int channel = i / pixels;
    plane.at(channel % columns * (shape.width + 1) + i % shape.width,
             channel / columns * (shape.height + 1) + i % pixels / shape.width) =
        signed_level(sums[i], full, signal);
  }
  return plane;
}

Plane raster_of(const Activity& activity, int columns, int rows, bool polarities) {
  const int size = activity.shape().size();
  Plane plane(static_cast<int>(std::clamp<std::int64_t>(activity.frames(), 1, columns)),
              std::min(size, rows));
  std::vector<int> frames(plane.width);
  for (std::int64_t i = 0; i < activity.frames(); ++i) {
    const auto x = static_cast<int>(i * plane.width / activity.frames());
    ++frames[x];
    for (const Activity::Entry& entry : activity.frame(i)) {
      plane.at(x, static_cast<int>(std::int64_t{entry.neuron} * plane.height / size)) +=
          entry.value;
    }
  }
  float full = 0;
  for (std::size_t i = 0; i < plane.levels.size(); ++i) {
    plane.levels[i] /= static_cast<float>(std::max(frames[i % plane.width], 1));
    full = std::max(full, std::abs(plane.levels[i]));
  }
  for (float& level : plane.levels) level = signed_level(level, full, activity.signal());
  if (polarities && has_polarities(activity)) {
    for (float& level :
         std::span(plane.levels).first(plane.height / 2 * std::size_t{1} * plane.width))
      level = -level;
  }
  return plane;
}

int shrink_factor(const Plane& plane, int columns, int rows) {
  return std::max((plane.width - 1) / columns, (plane.height - 1) / rows) + 1;
}

Plane shrink(const Plane& plane, int factor) {
  Plane small((plane.width + factor - 1) / factor, (plane.height + factor - 1) / factor);
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x) {
      float& level = small.at(x / factor, y / factor);
      if (std::abs(plane.at(x, y)) > std::abs(level)) level = plane.at(x, y);
    }
  }
  return small;
}

}  // namespace snn::viz
