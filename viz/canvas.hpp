#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "viz/plane.hpp"

namespace snn::viz {

/// Places in palette(). Each of the last three starts a ramp from `plot` up to its colour.
enum class Ink : std::uint8_t {
  clear = 0,  ///< Never drawn; a GIF uses it for pixels that stay as they are.
  page = 1,
  card = 2,
  plot = 3,
  line = 4,
  text = 5,
  muted = 6,
  orange = 16,
  blue = 32,
  green = 48,
};

using Rgb = std::array<std::uint8_t, 3>;
/// The dark colours of viz/base.css.
std::array<Rgb, 64> palette();
/// The colour of a ramp at a level from 0 to 1.
Ink shade(Ink ramp, float level = 1);

struct Box {
  int x = 0;
  int y = 0;
  int width = 0;
  int height = 0;
};

/// A picture in the colours of the palette. Whatever is drawn outside it is cut off.
class Canvas {
 public:
  static constexpr int letter = 8;  ///< Pixels across and down.

  Canvas(int width, int height);

  void fill(const Box& box, Ink ink);
  /// Cut to `width` pixels. Characters beyond ASCII become '?'.
  void write(int x, int y, std::string_view text, Ink ink, int width);
  /// Fills the box. Positive levels take the ramp, and negative ones are blue or else orange.
  void stretch(const Plane& plane, const Box& box, Ink ramp);
  /// At the top centre of the box, with square pixels, as large as fits.
  void fit(const Plane& plane, const Box& box, Ink ramp);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] const std::vector<Ink>& pixels() const { return pixels_; }

 private:
  void put(int x, int y, Ink ink);

  int width_;
  int height_;
  std::vector<Ink> pixels_;
};

}  // namespace snn::viz
