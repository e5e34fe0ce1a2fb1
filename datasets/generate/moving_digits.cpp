#include "datasets/generate/moving_digits.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <numbers>

#include "datasets/generate/event_camera.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/steps.hpp"

namespace snn {
namespace {

struct Point {
  float x = 0.0F;
  float y = 0.0F;
};

/// Points joined by straight lines.
using Stroke = std::vector<Point>;

/// Part of an ellipse, then lines to the points of `then`. Angles are degrees clockwise from 3
/// o'clock.
Stroke arc(Point centre, Point radius, int from, int to, const Stroke& then = {}) {
  const int pieces = std::abs(to - from) / 30;
  Stroke stroke;
  for (int i = 0; i <= pieces; ++i) {
    const int degrees = from + (to - from) * i / pieces;
    const float angle = static_cast<float>(degrees) * std::numbers::pi_v<float> / 180.0F;
    stroke.push_back(
        {centre.x + radius.x * std::cos(angle), centre.y + radius.y * std::sin(angle)});
  }
  stroke.insert(stroke.end(), then.begin(), then.end());
  return stroke;
}

/// A digit about the origin: y runs from -1 at the top to 1, and x stays within 0.7 of 0.
const std::vector<Stroke>& glyph(int digit) {
  static const std::array<std::vector<Stroke>, digit_count> glyphs{{
      {arc({0, 0}, {0.62F, 1}, 0, 360)},
      {{{-0.35F, -0.6F}, {0.08F, -1}, {0.08F, 1}}},
      {arc({0, -0.5F}, {0.55F, 0.5F}, 190, 400, {{-0.6F, 1}, {0.65F, 1}})},
      {arc({-0.05F, -0.53F}, {0.55F, 0.47F}, 210, 450),
       arc({-0.05F, 0.47F}, {0.62F, 0.53F}, 270, 510)},
      {{{0.3F, 1}, {0.3F, -1}, {-0.68F, 0.4F}, {0.68F, 0.4F}}},
      {arc({-0.05F, 0.38F}, {0.63F, 0.62F}, 500, 230, {{-0.4F, -1}, {0.55F, -1}})},
      {arc({0, 0.43F}, {0.58F, 0.57F}, -170, 190, {{-0.3F, -0.5F}, {0.3F, -1}})},
      {{{-0.62F, -1}, {0.62F, -1}, {-0.2F, 1}}},
      {arc({0, -0.55F}, {0.48F, 0.45F}, 0, 360), arc({0, 0.45F}, {0.6F, 0.55F}, 0, 360)},
      {arc({0, -0.43F}, {0.58F, 0.57F}, 10, 370, {{0.35F, 0.45F}, {-0.2F, 1}})},
  }};
  return glyphs.at(digit);
}

struct Range {
  float low;
  float high;
};

// Lengths are shares of the sensor's shorter side.
constexpr Range half_height{0.24F, 0.33F};
constexpr Range half_stroke{0.03F, 0.055F};
constexpr Range speed_per_step{0.004F, 0.007F};
constexpr float roam = 0.11F;  // The farthest that the digit's centre gets from the sensor's.

constexpr Range aspect{0.8F, 1.15F};
constexpr Range slant{-0.3F, 0.3F};
constexpr Range bend{-0.12F, 0.12F};
constexpr Range contrast{0.22F, 0.3F};
constexpr float ink_contrast = 3.0F;    // The ink's intensity is 1 + this; the wall's is 1.
constexpr double noise_density = 1e-3;  // Events per pixel, polarity and step.
constexpr int steps_per_frame = 3;

constexpr float pi = std::numbers::pi_v<float>;

/// Successive numbers of one stream.
class Draws {
 public:
  explicit Draws(const Random& random) : random_(random) {}

  float in(Range range) { return std::lerp(range.low, range.high, random_.uniform(counter_++)); }
  std::uint64_t below(std::uint64_t limit) { return random_.bits(counter_++) % limit; }

 private:
  Random random_;
  std::uint64_t counter_ = 0;
};

/// The digit's strokes in pixels about the origin, in a hand of its own.
std::vector<Stroke> write_digit(int digit, float side, Draws& draws) {
  const float scale_y = side * draws.in(half_height);
  const float scale_x = scale_y * draws.in(aspect);
  const float shear = draws.in(slant);
  const Point warp{draws.in(bend), draws.in(bend)};
  std::vector<Stroke> strokes = glyph(digit);
  for (Stroke& stroke : strokes) {
    for (Point& p : stroke) {
      const float middle = 1.0F - p.y * p.y;  // Bending leaves the top and the bottom in place.
      p = {scale_x * (p.x + warp.x * middle - shear * p.y), scale_y * (p.y + warp.y * middle)};
    }
  }
  return strokes;
}

float distance_to_segment(Point p, Point a, Point b) {
  const Point along{b.x - a.x, b.y - a.y};
  const Point to{p.x - a.x, p.y - a.y};
  const float part = std::clamp(
      (to.x * along.x + to.y * along.y) / (along.x * along.x + along.y * along.y), 0.0F, 1.0F);
  const Point away{to.x - part * along.x, to.y - part * along.y};
  return std::sqrt(away.x * away.x + away.y * away.y);
}

/// Log intensities of a wall that extends past the sensor by a margin, with the digit in its
/// middle. Drawn once; each frame is a shifted view of it.
class Scene {
 public:
  Scene(const Shape& sensor, int margin, const std::vector<Stroke>& strokes, float pen_radius)
      : sensor_(sensor),
        margin_(margin),
        width_(sensor.width + 2 * margin),
        height_(sensor.height + 2 * margin),
        values_(static_cast<std::size_t>(width_) * height_) {
    for (const Stroke& stroke : strokes) {
      for (std::size_t i = 1; i < stroke.size(); ++i) ink(stroke[i - 1], stroke[i], pen_radius);
    }
    for (float& value : values_) value = std::log1p(ink_contrast * value);
  }

  /// Bilinear; `shift` must stay a pixel short of the margin.
  void view(Point shift, std::vector<float>& frame) const {
    const int left = margin_ + static_cast<int>(std::floor(shift.x));
    const int top = margin_ + static_cast<int>(std::floor(shift.y));
    const float fx = shift.x - std::floor(shift.x);
    const float fy = shift.y - std::floor(shift.y);
    for (int y = 0; y < sensor_.height; ++y) {
      const float* upper = &values_[static_cast<std::size_t>(top + y) * width_ + left];
      const float* lower = upper + width_;
      float* row = &frame[static_cast<std::size_t>(y) * sensor_.width];
      for (int x = 0; x < sensor_.width; ++x) {
        row[x] = (1 - fy) * ((1 - fx) * upper[x] + fx * upper[x + 1]) +
                 fy * ((1 - fx) * lower[x] + fx * lower[x + 1]);
      }
    }
  }

 private:
  /// Raises each pixel to the share of it that the pen covers between a and b.
  void ink(Point a, Point b, float pen_radius) {
    const Point centre{static_cast<float>(width_ - 1) / 2, static_cast<float>(height_ - 1) / 2};
    const float reach = pen_radius + 0.5F;
    const int left = std::max(0, static_cast<int>(centre.x + std::min(a.x, b.x) - reach));
    const int top = std::max(0, static_cast<int>(centre.y + std::min(a.y, b.y) - reach));
    const int right = std::min(width_ - 1, static_cast<int>(centre.x + std::max(a.x, b.x) + reach));
    const int bottom =
        std::min(height_ - 1, static_cast<int>(centre.y + std::max(a.y, b.y) + reach));
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        const Point p{static_cast<float>(x) - centre.x, static_cast<float>(y) - centre.y};
        float& value = values_[static_cast<std::size_t>(y) * width_ + x];
        value = std::max(value, std::min(1.0F, reach - distance_to_segment(p, a, b)));
      }
    }
  }

  Shape sensor_;
  int margin_;
  int width_;
  int height_;
  std::vector<float> values_;
};

/// Folds a straight path into [-limit, limit], as walls at both ends would.
float bounce(float position, float limit) {
  return limit - std::abs(std::remainder(position - limit, 4 * limit));
}

void add_noise(const InputSpec& input, double end_us, Draws& draws, std::vector<Event>& events) {
  const Shape& sensor = input.shape;
  const auto count = std::llround(noise_density * 2 * sensor.height * sensor.width * input.steps);
  for (std::int64_t i = 0; i < count; ++i) {
    events.push_back({.t_us = static_cast<std::int64_t>(draws.in({0, 1}) * end_us),
                      .x = static_cast<std::uint16_t>(draws.below(sensor.width)),
                      .y = static_cast<std::uint16_t>(draws.below(sensor.height)),
                      .p = static_cast<std::uint16_t>(draws.below(2))});
  }
}

}  // namespace

std::vector<Spike> film_digit(int digit, const InputSpec& input, const Random& random) {
  const Shape& sensor = input.shape;
  const auto side = static_cast<float>(std::min(sensor.height, sensor.width));
  const float limit = side * roam;
  Draws draws(random);
  const std::vector<Stroke> strokes = write_digit(digit, side, draws);
  const Scene scene(sensor, static_cast<int>(limit) + 2, strokes, side * draws.in(half_stroke));
  const Point start{draws.in({-limit, limit}), draws.in({-limit, limit})};
  const float direction = draws.in({0, 2 * pi});
  const float speed = side * draws.in(speed_per_step);

  std::vector<float> frame(static_cast<std::size_t>(sensor.height) * sensor.width);
  scene.view(start, frame);
  EventCamera camera(sensor.width, frame, draws.in(contrast));

  const double step_us = input.dt_ms * 1000.0;
  const double end_us = latest_time_us(input);
  const int frames = (input.steps + steps_per_frame - 1) / steps_per_frame;
  std::vector<Event> events;
  for (int i = 1; i <= frames; ++i) {
    const double t_us = end_us * i / frames;
    const float travel = speed * static_cast<float>(t_us / step_us);
    scene.view({bounce(start.x + travel * std::cos(direction), limit),
                bounce(start.y + travel * std::sin(direction), limit)},
               frame);
    camera.observe(frame, t_us, events);
  }
  add_noise(input, end_us, draws, events);
  return address_events(events, input, "moving_digits");
}

}  // namespace snn
