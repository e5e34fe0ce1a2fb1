#include "datasets/images/saccades.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "datasets/generate/event_camera.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/steps.hpp"

namespace snn {
namespace {

struct Shift {
  float x;
  float y;
};

constexpr float side = std::numbers::sqrt3_v<float>;
/// For an amplitude of 1, with y downwards: top left, bottom, top right and back.
constexpr std::array<Shift, 4> corners{
    {{-side / 2, -0.5F}, {0, 1}, {side / 2, -0.5F}, {-side / 2, -0.5F}}};
constexpr int saccades = 3;
constexpr float pixels_per_frame = 0.5F;  // At most.

/// White is e times as bright as black, so their log intensities differ by 1. A darker black would
/// spend most events on the outline, and leave few to tell one grey from another.
float log_intensity(int grey) {
  static const auto table = [] {
    std::array<float, Image::white + 1> values{};
    for (int i = 0; i <= Image::white; ++i) {
      values[i] = static_cast<float>(std::log1p((std::numbers::e - 1) * i / Image::white));
    }
    return values;
  }();
  return table[grey];
}

/// An image's log intensities within a black border of one pixel. They are in thresholds, so that
/// a pixel that begins on black counts in whole numbers, and returns to black without rounding.
class Picture {
 public:
  Picture(const Image& image, float threshold)
      : size_(image.size),
        stride_(size_.width + 2),
        values_(static_cast<std::size_t>(size_.height + 2) * stride_) {
    for (int y = 0; y < size_.height; ++y) {
      for (int x = 0; x < size_.width; ++x) {
        values_[(y + 1) * stride_ + x + 1] =
            log_intensity(image.pixels[y * size_.width + x]) / threshold;
      }
    }
  }

  /// Bilinear, with the image `shift` away from the sensor's centre.
  void view(const Shape& sensor, Shift shift, std::vector<float>& frame) const {
    const float x0 = static_cast<float>(sensor.width - size_.width) / 2 + shift.x;
    const float y0 = static_cast<float>(sensor.height - size_.height) / 2 + shift.y;
    const int left = static_cast<int>(std::floor(x0));
    const int top = static_cast<int>(std::floor(y0));
    const float fx = x0 - std::floor(x0);
    const float fy = y0 - std::floor(y0);
    const int x_end = std::min(sensor.width, left + size_.width + 1);
    const int y_end = std::min(sensor.height, top + size_.height + 1);
    std::ranges::fill(frame, 0.0F);
    for (int y = std::max(0, top); y < y_end; ++y) {
      const float* upper = &values_[(y - top) * stride_];
      const float* lower = upper + stride_;
      float* row = &frame[static_cast<std::size_t>(y) * sensor.width];
      for (int x = std::max(0, left); x < x_end; ++x) {
        const int at = x - left;
        row[x] = fy * (fx * upper[at] + (1 - fx) * upper[at + 1]) +
                 (1 - fy) * (fx * lower[at] + (1 - fx) * lower[at + 1]);
      }
    }
  }

 private:
  Extent size_;
  std::size_t stride_;
  std::vector<float> values_;
};

}  // namespace

std::vector<Spike> film_image(const Image& image, const ImageSpec& spec, const InputSpec& input) {
  const Shape& sensor = input.shape;
  const auto amplitude = static_cast<float>(spec.amplitude_px);
  const Picture picture(image, static_cast<float>(spec.threshold));
  std::vector<float> frame(static_cast<std::size_t>(sensor.height) * sensor.width);
  const auto look = [&](int saccade, float part) {
    const Shift& from = corners.at(saccade);
    const Shift& to = corners.at(saccade + 1);
    picture.view(
        sensor,
        {amplitude * std::lerp(from.x, to.x, part), amplitude * std::lerp(from.y, to.y, part)},
        frame);
  };
  look(0, 0.0F);
  EventCamera camera(sensor.width, frame, 1.0F);

  const int frames = static_cast<int>(std::ceil(amplitude * side / pixels_per_frame));
  std::vector<Event> events;
  events.reserve(4 * image.pixels.size());
  for (int saccade = 0; saccade < saccades; ++saccade) {
    for (int i = 1; i <= frames; ++i) {
      look(saccade, static_cast<float>(i) / static_cast<float>(frames));
      camera.observe(frame, latest_time_us(input) * (saccade * frames + i) / (saccades * frames),
                     events);
    }
  }
  return address_events(events, input, "data.images");
}

}  // namespace snn
