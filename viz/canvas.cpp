#include "viz/canvas.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace snn::viz {
namespace {

constexpr int shades = 16;

}  // namespace

std::array<Rgb, 64> palette() {
  std::array<Rgb, 64> colours{{{0, 0, 0},
                               {0x0b, 0x0f, 0x17},
                               {0x14, 0x1a, 0x26},
                               {0x0d, 0x12, 0x1c},
                               {0x27, 0x30, 0x44},
                               {0xe8, 0xed, 0xf6},
                               {0x93, 0xa0, 0xb8}}};
  const Rgb dark = colours[static_cast<int>(Ink::plot)];
  const auto ramp = [&](Ink first, const Rgb& bright) {
    for (int i = 0; i < shades; ++i) {
      for (int c = 0; c < 3; ++c) {
        colours[static_cast<int>(first) + i][c] =
            dark[c] + (bright[c] - dark[c]) * i / (shades - 1);
      }
    }
  };
  ramp(Ink::orange, {0xff, 0xa0, 0x40});
  ramp(Ink::blue, {0x56, 0xb4, 0xff});
  ramp(Ink::green, {0x3f, 0xd6, 0xa0});
  return colours;
}

Ink shade(Ink ramp, float level) {
  const auto step = static_cast<int>(std::lround(std::clamp(level, 0.0F, 1.0F) * (shades - 1)));
  return step == 0 ? Ink::plot : static_cast<Ink>(static_cast<int>(ramp) + step);
}

Canvas::Canvas(int width, int height)
    : width_(width), height_(height), pixels_(std::size_t{1} * width * height, Ink::page) {}

void Canvas::put(int x, int y, Ink ink) {
  if (x >= 0 && x < width_ && y >= 0 && y < height_) pixels_[y * width_ + x] = ink;
}

void Canvas::fill(const Box& box, Ink ink) {
  for (int y = box.y; y < box.y + box.height; ++y) {
    for (int x = box.x; x < box.x + box.width; ++x) put(x, y, ink);
  }
}

void Canvas::write(int x, int y, std::string_view text, Ink ink, int width) {
  const int end = x + width;
  for (const unsigned char byte : to_utf8(text)) {
    if ((byte & 0xc0U) == 0x80) continue;  // The rest of a character of several bytes.
    if (x + letter > end) return;
    const unsigned char* glyph = GifAsciiTable8x8[byte >= ' ' && byte <= '~' ? byte : '?'];
    for (int row = 0; row < letter; ++row) {
      for (int column = 0; column < letter; ++column) {
        if ((glyph[row] & 0x80U >> column) != 0) put(x + column, y + row, ink);
      }
    }
    x += letter;
  }
}

void Canvas::stretch(const Plane& plane, const Box& box, Ink ramp) {
  const Ink opposite = ramp == Ink::blue ? Ink::orange : Ink::blue;
  for (int y = 0; y < box.height; ++y) {
    for (int x = 0; x < box.width; ++x) {
      const float level = plane.at(x * plane.width / box.width, y * plane.height / box.height);
      if (std::isnan(level)) continue;
      put(box.x + x, box.y + y,
          level == 0 ? Ink::plot : shade(level > 0 ? ramp : opposite, std::abs(level)));
    }
  }
}

void Canvas::fit(const Plane& plane, const Box& box, Ink ramp) {
  if (box.width < 1 || box.height < 1) return;
  if (const int factor = shrink_factor(plane, box.width, box.height); factor > 1) {
    fit(shrink(plane, factor), box, ramp);
    return;
  }
  const double zoom = std::min(1.0 * box.width / plane.width, 1.0 * box.height / plane.height);
  const auto width = static_cast<int>(std::lround(zoom * plane.width));
  const auto height = static_cast<int>(std::lround(zoom * plane.height));
  stretch(plane, {box.x + (box.width - width) / 2, box.y, width, height}, ramp);
}

}  // namespace snn::viz
