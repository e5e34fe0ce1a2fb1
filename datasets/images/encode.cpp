#include "datasets/images/encode.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/spec.hpp"
#include "datasets/images/saccades.hpp"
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

}  // namespace snn
