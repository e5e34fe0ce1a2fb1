// The sizes of layers and windows.
#pragma once

#include <string>

namespace snn {

/// The neurons of a layer. A flat layer of n neurons is {n, 1, 1}.
struct Shape {
  int channels = 1;
  int height = 1;
  int width = 1;

  [[nodiscard]] constexpr int size() const { return channels * height * width; }
  bool operator==(const Shape&) const = default;
};

struct Extent {
  int height = 1;
  int width = 1;

  bool operator==(const Extent&) const = default;
};

/// "2x34x34" (channels, height, width), or "512" for a flat shape.
std::string to_string(const Shape& shape);

}  // namespace snn
