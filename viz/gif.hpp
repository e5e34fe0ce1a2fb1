#pragma once

#include <memory>
#include <string>
#include <vector>

#include "viz/canvas.hpp"

struct GifFileType;

namespace snn::viz {

/// Follows the palette. It tells our GIFs, which may be replaced, from others.
inline constexpr const char* gif_comment = "Made by Ranvier";

/// An animation that loops, in memory.
class GifWriter {
 public:
  GifWriter(int width, int height);
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;

  /// The canvas must have the animation's size.
  void add(const Canvas& canvas, int hundredths_of_second);
  std::string finish();

 private:
  void check(int status) const;

  std::string bytes_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> file_;
  std::vector<Ink> shown_;
};

}  // namespace snn::viz
