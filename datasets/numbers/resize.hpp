// Bilinear resizing with antialiasing, as in Pillow and in torchvision's Resize.
#pragma once

#include <vector>

#include "snn/input_spec.hpp"

namespace snn {

/// Planes of one size, row by row. A value of the result is a weighted mean of those that it
/// covers.
std::vector<float> resized(std::vector<float> planes, Extent from, Extent to,
                           ImageFit fit = ImageFit::stretch);

inline Extent extent_of(const Shape& shape) { return {shape.height, shape.width}; }

/// The shape of an input's frames or arrays before they are resized.
inline Shape shape_before_resizing(const InputSpec& input) {
  const Extent size = input.resize_from.value_or(extent_of(input.shape));
  return {input.shape.channels, size.height, size.width};
}

}  // namespace snn
