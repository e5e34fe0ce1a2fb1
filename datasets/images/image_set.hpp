// Labelled still images, whatever files they came from, and how they become a network's input.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/random.hpp"
#include "snn/dataset.hpp"
#include "snn/spec.hpp"

namespace snn {

/// Grey levels row by row, from 0 for black to 255 for white.
struct Image {
  static constexpr int white = 255;

  Extent size;
  std::span<const std::uint8_t> pixels;
  std::span<const std::uint8_t> colours{};  ///< [3, rows, columns]; empty for a grey image.
};

/// What a reader of an image format returns: images of one size, each with a label.
struct ImageSet {
  Extent size;
  std::vector<std::uint8_t> pixels{};  ///< [image, row, column]
  std::vector<int> labels{};
  std::vector<std::uint8_t> colours{};  ///< [image, 3, row, column], if they have colour.

  [[nodiscard]] Image image(std::size_t i) const {
    const std::size_t all = colours.empty() ? 0 : 3 * area();
    return {size, std::span(pixels).subspan(i * area(), area()),
            std::span(colours).subspan(i * all, all)};
  }
  [[nodiscard]] std::size_t area() const { return std::size_t{1} * size.height * size.width; }

  static std::uint8_t level(double x) {
    return static_cast<std::uint8_t>(std::lround(clamped(x, 0.0, 255.0)));
  }
  /// The weights of ITU-R BT.601, as most image libraries use.
  static double luma(double red, double green, double blue) {
    return 0.299 * red + 0.587 * green + 0.114 * blue;
  }

  /// colour(pixel) gives its red, green and blue, and scaled(pixel, x) makes a level of such an x.
  template <class Colour, class Scaled>
  void add_colour_image(const Colour& colour, const Scaled& scaled) {
    const std::size_t first = colours.size();
    colours.resize(first + 3 * area());
    for (std::size_t pixel = 0; pixel < area(); ++pixel) {
      const auto [red, green, blue] = colour(pixel);
      pixels.push_back(level(scaled(pixel, luma(red, green, blue))));
      colours[first + pixel] = level(scaled(pixel, red));
      colours[first + area() + pixel] = level(scaled(pixel, green));
      colours[first + 2 * area() + pixel] = level(scaled(pixel, blue));
    }
  }
  template <class Colour>
  void add_colour_image(const Colour& colour) {
    add_colour_image(colour, [](std::size_t /*pixel*/, double x) { return x; });
  }
};

/// Throws unless images of this size, which are in `source`, can be encoded so for this input.
void check_encoding(const ImageSpec& spec, Extent size, const InputSpec& input,
                    std::string_view source);

/// In order of time, in a vector with no room to spare.
std::vector<Spike> encode_image(const Image& image, const ImageSpec& spec, const InputSpec& input,
                                const Random& random);

/// Resized to the input, in its 1 or 3 channels, and still of 8 bits.
Numbers direct_code(const Image& image, const InputSpec& input);

}  // namespace snn
