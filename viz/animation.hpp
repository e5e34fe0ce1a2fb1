// Runs as a GIF: the input, the layers and the scores.
#pragma once

#include <string>

#include "viz/gif.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

class Animation {
 public:
  Animation();

  /// Runs follow one another, and each rests on its last frame.
  void add(const Run& run);
  std::string finish() { return gif_.finish(); }

 private:
  GifWriter gif_;
};

}  // namespace snn::viz
