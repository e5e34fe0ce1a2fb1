// Reading pictures back.
#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "viz/canvas.hpp"

namespace snn::test {

/// A frame of a GIF as a viewer shows it, on top of those before it.
struct Frame {
  int width = 0;
  int height = 0;
  std::vector<viz::Rgb> pixels;

  /// Red less blue: well above 0 for orange, and well below for blue.
  [[nodiscard]] int warmth(int x, int y) const {
    const viz::Rgb& rgb = pixels.at(y * width + x);
    return rgb[0] - rgb[2];
  }
};

/// Throws if giflib cannot read all of it.
std::vector<Frame> decode_gif(const std::string& bytes);

/// Column and row of each dot between the bars of these lines, in braille or ASCII.
std::set<std::pair<int, int>> dots_in(const std::vector<std::string>& lines, bool braille);

std::vector<std::string> lines_of(const std::string& text);

}  // namespace snn::test
