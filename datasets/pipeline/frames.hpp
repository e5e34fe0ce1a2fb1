// Numbers in a .npy file as a network's input, handed over chunk by chunk.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "datasets/tables/npy_header.hpp"
#include "snn/model.hpp"

namespace snn {

class FrameFeed {
 public:
  /// The array is a frame for each step, or one frame to hold. A frame has `shape` or is flat.
  FrameFeed(const std::filesystem::path& path, const Shape& shape);
  FrameFeed(ByteStream bytes, const Shape& shape);

  /// The next `steps` frames, as [steps, channels, height, width]; zeros after the last.
  Array take(int steps);
  /// Empty for a frame that is held.
  [[nodiscard]] std::optional<std::int64_t> steps() const { return steps_; }

 private:
  std::vector<float> read(std::size_t count);
  std::vector<float> read_all();

  ByteStream bytes_;
  NpyHeader header_;
  Shape shape_;
  std::optional<std::int64_t> steps_;
  std::vector<float> all_;  ///< A held frame, or an array that is not stored step by step.
  std::int64_t now_ = 0;
  std::uint64_t items_read_ = 0;
};

}  // namespace snn
