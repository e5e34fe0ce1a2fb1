// A recording by itself, as pictures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "snn/event.hpp"
#include "viz/plane.hpp"

namespace snn::viz {

/// Events, in any order, counted into frames. Large sensors are binned to at most 640 pixels
/// across.
class Film {
 public:
  /// Covers [from_us, to_us). Throws InputError if the frames would take too much memory.
  Film(Extent sensor, std::int64_t from_us, std::int64_t to_us, std::optional<double> frame_ms);

  /// Ignores an event outside the sensor or the time.
  void add(const Event& event);

  [[nodiscard]] int frames() const { return frames_; }
  [[nodiscard]] double frame_ms() const { return static_cast<double>(frame_us_) / 1e3; }
  /// When a frame starts; for frames(), when the last ends.
  [[nodiscard]] double time_ms(int frame) const;
  /// Whether the sensor is one row or column. Its picture is then a raster, which fills with time.
  [[nodiscard]] bool is_raster() const { return sensor_.height == 1 || sensor_.width == 1; }
  [[nodiscard]] Plane picture(int frame) const;
  /// The events of each frame.
  [[nodiscard]] const std::vector<std::int64_t>& counts() const { return counts_; }

 private:
  Extent sensor_;
  std::int64_t from_us_;
  std::int64_t to_us_;
  std::int64_t frame_us_;
  int frames_ = 0;
  int binning_ = 1;
  Extent size_{};
  std::vector<std::uint8_t> cells_;  ///< [pictures, height, width, OFF and ON], up to 255.
  std::vector<std::int64_t> counts_;
};

/// A GIF with the picture at its top left, and the time below.
std::string render_gif(const Film& film);

}  // namespace snn::viz
