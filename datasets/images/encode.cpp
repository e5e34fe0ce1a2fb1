
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "datasets/generate/event_camera.hpp"
#include "datasets/images/image_set.hpp"
#include "datasets/numbers/resize.hpp"
#include "datasets/pipeline/address.hpp"
#include "datasets/steps.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

bool is_flattened(Extent size, const Shape& shape) {
  return shape == Shape{size.height * size.width, 1, 1};
}

void check_shape(ImageEncoding encoding, Extent size, const InputSpec& input,
                 std::string_view source) {
  const Shape& shape = input.shape;
  const bool holds = shape.height >= size.height && shape.width >= size.width;
  const bool camera = encoding == ImageEncoding::camera;
  if (camera ? holds && shape.channels == (input.merge_polarity ? 1 : 2)
             : (holds && shape.channels <= 2) || is_flattened(size, shape)) {
    return;
  }
  throw InputError(fmt::format(
      "{0}: its images of {1}x{2} pixels do not suit an input of {3}\n"
      "  Set input.shape to [{4}, {1}, {2}], or to a greater height and width{5}.",
      source, size.height, size.width, to_string(shape), camera && !input.merge_polarity ? 2 : 1,
      camera ? "; the camera fills 2 channels, or 1 with input.merge_polarity"
             : fmt::format(", or to {}", size.height * size.width)));
}

void check_range(std::string_view key, double value, double lowest, double highest) {
  if (value >= lowest && value <= highest) return;
  throw InputError(
      fmt::format("data.images.{} is {}; it must be from {} to {}", key, value, lowest, highest));
}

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

/// What an event camera sees of an image that moves once round a triangle before a black wall, as
/// in the recording of N-MNIST. The sample's length sets the times of the events and nothing else.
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

/// Calls visit(pixel, grey, neuron) for each pixel that is not black. The image is centred, and
/// fills the channel that ON events do.
template <class Visit>
void for_each_lit(const Image& image, const InputSpec& input, const Visit& visit) {
  const Extent& size = image.size;
  const Shape grid =
      is_flattened(size, input.shape) ? Shape{1, size.height, size.width} : input.shape;
  const int top = (grid.height - size.height) / 2;
  const int left = (grid.width - size.width) / 2;
  const int channel = input.merge_polarity ? 0 : grid.channels - 1;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const int pixel = y * size.width + x;
      const int neuron = ((top + y) * grid.width + left + x) * grid.channels + channel;
      if (image.pixels[pixel] > 0) {
        visit(pixel, image.pixels[pixel], static_cast<std::uint32_t>(neuron));
      }
    }
  }
}

/// The silent steps before a spike of probability p are floor(log(u) / log(1 - p)) for u in (0, 1],
/// so the work is in proportion to the spikes, not to the steps.
std::vector<Spike> rate_code(const Image& image, double max_rate, const InputSpec& input,
                             const Random& random) {
  std::vector<Spike> spikes;
  if (max_rate == 0.0) return spikes;
  for_each_lit(image, input, [&](int pixel, int grey, std::uint32_t neuron) {
    const double log_silence = std::log1p(-max_rate * grey / Image::white);
    const Random own = random.stream(pixel);
    std::uint64_t counter = 0;
    const auto gap = [&] {
      return std::floor(std::log(1.0F - own.uniform(counter++)) / log_silence);
    };
    double step = gap();
    while (step < input.steps) {
      spikes.push_back({time_in_step(static_cast<int>(step), input), neuron});
      step += 1.0 + gap();
    }
  });
  return spikes;
}

std::vector<Spike> latency_code(const Image& image, const InputSpec& input) {
  std::vector<Spike> spikes;
  for_each_lit(image, input, [&](int, int grey, std::uint32_t neuron) {
    const std::int64_t step = std::int64_t{Image::white - grey} * input.steps / Image::white;
    spikes.push_back({time_in_step(static_cast<int>(step), input), neuron});
  });
  return spikes;
}

}  // namespace

void check_encoding(const ImageSpec& spec, Extent size, const InputSpec& input,
                    std::string_view source) {
  if (spec.encoding == ImageEncoding::direct) {
    if (input.shape.channels == 1 || input.shape.channels == 3) return;
    throw InputError(
        fmt::format("{0}: its images do not suit an input of {1}\n"
                    "  Set input.shape to [1, {2}, {3}] or [3, {2}, {3}], or to another size.",
                    source, to_string(input.shape), size.height, size.width));
  }
  check_steps(input, "data.images");
  check_shape(spec.encoding, size, input, source);
  if (spec.encoding == ImageEncoding::camera) {
    check_range("threshold", spec.threshold, 0.01, 1);
    check_range("amplitude_px", spec.amplitude_px, 0.1,
                std::max(input.shape.height, input.shape.width));
  } else if (spec.encoding == ImageEncoding::rate) {
    check_range("max_rate", spec.max_rate, 0, 1);
  }
}

std::vector<Spike> encode_image(const Image& image, const ImageSpec& spec, const InputSpec& input,
                                const Random& random) {
  if (spec.encoding == ImageEncoding::camera) return film_image(image, spec, input);
  std::vector<Spike> spikes = spec.encoding == ImageEncoding::rate
                                  ? rate_code(image, spec.max_rate, input, random)
                                  : latency_code(image, input);
  sort_by_time(spikes);
  spikes.shrink_to_fit();
  return spikes;
}

Numbers direct_code(const Image& image, const InputSpec& input) {
  const Shape& shape = input.shape;
  const auto stored = shape.channels == 3 && !image.colours.empty() ? image.colours : image.pixels;
  std::vector<float> levels(stored.begin(), stored.end());
  if (image.size != extent_of(shape)) {
    levels = resized(std::move(levels), image.size, extent_of(shape), input.fit);
    for (float& level : levels) level = ImageSet::level(level);
  }
  const std::size_t given = levels.size();
  levels.resize(shape.size());
  for (std::size_t i = given; i < levels.size(); ++i) levels[i] = levels[i - given];
  return {{.shape = shape, .held = true, .divisor = Image::white}, levels};
}

}  // namespace snn
