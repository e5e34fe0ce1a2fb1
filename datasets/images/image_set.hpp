// Labelled still images, whatever files they came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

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
  std::string label_source{};  ///< Where the labels are, for error messages.

  [[nodiscard]] Image image(std::size_t i) const {
    const std::size_t area = static_cast<std::size_t>(size.height) * size.width;
    return {size, std::span(pixels).subspan(i * area, area)};
  }
};

}  // namespace snn
