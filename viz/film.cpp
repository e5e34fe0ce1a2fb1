#include "viz/film.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "snn/error.hpp"
#include "viz/gif.hpp"

namespace snn::viz {
namespace {

constexpr int largest_side = 640;
constexpr int raster_columns = 480;
constexpr std::int64_t max_film_frames = 2000;
constexpr std::int64_t max_cells = 1 << 28;

/// 10 ms if that makes 30 to 150 frames.
std::int64_t default_frame_us(std::int64_t length_us) {
  return std::clamp<std::int64_t>(10'000, (length_us + 149) / 150, (length_us + 29) / 30);
}

}  // namespace

Film::Film(Extent sensor, std::int64_t from_us, std::int64_t to_us, std::optional<double> frame_ms)
    : sensor_(sensor),
      from_us_(from_us),
      to_us_(to_us),
      frame_us_(frame_ms ? std::llround(std::clamp(*frame_ms * 1e3, 1.0, 0x1p61))
                         : default_frame_us(to_us - from_us)),
      binning_((std::max(sensor.width, sensor.height) - 1) / largest_side + 1),
      size_{(sensor.height - 1) / binning_ + 1, (sensor.width - 1) / binning_ + 1} {
  if (is_raster()) size_ = {size_.height * size_.width, raster_columns};
  const std::int64_t cells = std::int64_t{2} * size_.height * size_.width;
  const std::int64_t frames = (to_us - from_us - 1) / frame_us_ + 1;
  const std::int64_t limit =
      is_raster() ? max_film_frames : std::min(max_film_frames, max_cells / cells);
  if (frames > limit) {
    throw InputError(
        fmt::format("{:g} ms in frames of {:g} ms makes {} frames, and there is room for {}\n"
                    "  Make the frames longer, or show less of the recording.",
                    static_cast<double>(to_us - from_us) / 1e3, this->frame_ms(), frames, limit));
  }
  frames_ = static_cast<int>(frames);
  cells_.resize(cells * (is_raster() ? 1 : frames));
  counts_.resize(frames);
}

void Film::add(const Event& event) {
  const bool inside =
      std::cmp_less(event.x, sensor_.width) && std::cmp_less(event.y, sensor_.height);
  if (!inside || event.t_us < from_us_ || event.t_us >= to_us_) return;
  const std::int64_t frame = (event.t_us - from_us_) / frame_us_;
  std::int64_t pixel =
      (frame * size_.height + event.y / binning_) * size_.width + event.x / binning_;
  if (is_raster()) {
    const double share =
        static_cast<double>(event.t_us - from_us_) / static_cast<double>(to_us_ - from_us_);
    pixel = (event.x + event.y) / binning_ * size_.width +
            std::min(static_cast<int>(share * size_.width), size_.width - 1);
  }
  std::uint8_t& cell = cells_[2 * pixel + (event.p > 0 ? 1 : 0)];
  if (cell < 255) ++cell;
  ++counts_[frame];
}

double Film::time_ms(int frame) const {
  return static_cast<double>(frame < frames_ ? from_us_ + frame * frame_us_ : to_us_) / 1e3;
}

Plane Film::picture(int frame) const {
  Plane plane(size_.width, size_.height);
  const std::uint8_t* cells = &cells_[is_raster() ? 0 : 2 * plane.levels.size() * frame];
  double events = 0;
  double lit = 0;
  for (std::size_t i = 0; i < plane.levels.size(); ++i) {
    events += cells[2 * i] + cells[2 * i + 1];
    lit += cells[2 * i] + cells[2 * i + 1] > 0 ? 1 : 0;
  }
  const auto full = static_cast<float>(1.5 * events / std::max(lit, 1.0));
  const double played = (time_ms(frame + 1) - time_ms(0)) / (time_ms(frames_) - time_ms(0));
  const auto columns =
      static_cast<std::size_t>(is_raster() ? std::ceil(played * size_.width) : size_.width);
  for (std::size_t i = 0; i < plane.levels.size(); ++i) {
    if (i % size_.width < columns)
      plane.levels[i] = polarity_level(cells[2 * i], cells[2 * i + 1], full);
  }
  return plane;
}

std::string render_gif(const Film& film) {
  constexpr int wanted = 384;  // Pixels across.
  constexpr int footer = 20;
  const Plane first = film.picture(0);
  const int zoom = std::max(wanted / std::max(first.width, first.height), 1);
  const int down = film.is_raster() ? std::max(wanted / first.height, 1) : zoom;
  const Box box{0, 0, first.width * zoom, first.height * down};
  const int width = std::max(box.width, 20 * Canvas::letter);
  GifWriter gif(width, box.height + footer);
  for (int i = 0; i < film.frames(); ++i) {
    Canvas canvas(width, box.height + footer);
    canvas.stretch(film.picture(i), box, Ink::orange);
    canvas.fill({0, box.height, width, 2}, Ink::line);
    canvas.fill({0, box.height, width * (i + 1) / film.frames(), 2}, Ink::muted);
    canvas.write(6, box.height + 7, fmt::format("{:.9g} ms", film.time_ms(i)), Ink::text, width);
    // In real time, unless that is faster than 16 frames a second or slower than 5.
    gif.add(canvas, static_cast<int>(std::lround(std::clamp(film.frame_ms() / 10, 6.0, 20.0))));
  }
  return gif.finish();
}

}  // namespace snn::viz
