// Labelled still images, whatever files they came from, and how they become a network's input.
#pragma once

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
};

/// What a reader of an image format returns: images of one size, each with a label.
struct ImageSet {
  Extent size;
  std::vector<std::uint8_t> pixels{};  ///< [image, row, column]
  std::vector<int> labels{};

  [[nodiscard]] Image image(std::size_t i) const {
    const std::size_t area = static_cast<std::size_t>(size.height) * size.width;
    return {size, std::span(pixels).subspan(i * area, area)};
  }
};

/// Throws unless images of this size, which are in `source`, can be encoded so for this input.
void check_encoding(const ImageSpec& spec, Extent size, const InputSpec& input,
                    std::string_view source);

/// In order of time, in a vector with no room to spare.
std::vector<Spike> encode_image(const Image& image, const ImageSpec& spec, const InputSpec& input,
                                const Random& random);

}  // namespace snn
