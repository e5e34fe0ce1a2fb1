#include "viz/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "core/text.hpp"

namespace snn::viz {
namespace {

using Lines = std::vector<std::string>;

constexpr int terminal_columns = 60;
constexpr int label_columns = 14;
constexpr int film_columns = 76;

Extent dots_of(Glyphs glyphs) { return glyphs == Glyphs::braille ? Extent{4, 2} : Extent{2, 1}; }

std::string character_at(const Plane& plane, int left, int top, Glyphs glyphs) {
  const auto dot = [&](int x, int y) {
    const bool inside = left + x < plane.width && top + y < plane.height;
    return inside && plane.at(left + x, top + y) != 0 ? 1U : 0U;
  };
  if (glyphs == Glyphs::ascii) return {" '.:"[dot(0, 0) + 2 * dot(0, 1)]};
  // Unicode numbers the upper six dots down the columns, and then the lowest two.
  const unsigned upper = dot(0, 0) | dot(0, 1) << 1U | dot(0, 2) << 2U | dot(1, 0) << 3U |
                         dot(1, 1) << 4U | dot(1, 2) << 5U;
  const unsigned lower = dot(0, 3) | dot(1, 3) << 1U;
  if (upper + lower == 0) return " ";
  return {'\xe2', static_cast<char>(0xa0 + lower), static_cast<char>(0x80 + upper)};
}

/// A dot for each level that is not 0, between bars.
Lines draw_dots(const Plane& plane, Glyphs glyphs) {
  const Extent dots = dots_of(glyphs);
  Lines lines;
  for (int top = 0; top < plane.height; top += dots.height) {
    std::string line = "|";
    for (int left = 0; left < plane.width; left += dots.width) {
      line += character_at(plane, left, top, glyphs);
    }
    lines.push_back(line + "|");
  }
  return lines;
}

std::string draw_axis(double from_ms, double to_ms, int columns) {
  const std::string start = fmt::format("{:.9g}", from_ms);
  return fmt::format("{}{:>{}}", start, fmt::format("{:.9g} ms", to_ms),
                     std::max(columns + 2 - static_cast<int>(start.size()), 1));
}

/// All of a small layer; otherwise evenly spaced ones of those that sent something.
std::vector<std::uint32_t> choose_neurons(const Activity& activity, std::size_t rows) {
  constexpr int small_layer = 12;
  const bool small = activity.shape().size() <= small_layer;
  std::vector<std::uint32_t> active;
  for (std::uint32_t i = 0; i < activity.counts().size(); ++i) {
    if (small || activity.counts()[i] > 0) active.push_back(i);
  }
  if (small || active.size() <= rows) return active;
  std::vector<std::uint32_t> chosen(rows);
  for (std::size_t i = 0; i < rows; ++i)
    chosen[i] = active[(2 * i + 1) * active.size() / (2 * rows)];
  return chosen;
}

Plane raster_of_neurons(const Activity& activity, const std::vector<std::uint32_t>& neurons,
                        int columns, int min_rows) {
  Plane plane(columns, std::max(static_cast<int>(neurons.size()), min_rows));
  // A number that is always there is drawn where it is over half its peak.
  const bool analog = activity.signal() == Signal::analog;
  const float floor = analog ? activity.peak() / 2 * static_cast<float>(activity.stride()) : 0;
  for (std::int64_t i = 0; i < activity.frames(); ++i) {
    const auto x = static_cast<int>(i * activity.stride() * columns / activity.steps());
    for (const Activity::Entry& entry : activity.frame(i)) {
      const auto row = std::ranges::lower_bound(neurons, entry.neuron);
      if (row == neurons.end() || *row != entry.neuron) continue;
      if (!analog || entry.value > floor) plane.at(x, static_cast<int>(row - neurons.begin())) = 1;
    }
  }
  return plane;
}

/// Without what a terminal would act on, or cannot show.
std::string printable(std::string_view name, Glyphs glyphs) {
  std::string text = to_utf8(name);
  for (char& c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 127 || (byte > 127 && glyphs == Glyphs::ascii)) c = '?';
  }
  return text;
}

/// The plane in `columns` by `rows` dots, of which more are lit where it has more events.
Plane dither(const Plane& plane, int columns, int rows) {
  Plane sums(columns, rows);
  Plane areas(columns, rows);
  for (int y = 0; y < plane.height; ++y) {
    for (int x = 0; x < plane.width; ++x) {
      sums.at(x * columns / plane.width, y * rows / plane.height) += std::abs(plane.at(x, y));
      areas.at(x * columns / plane.width, y * rows / plane.height) += 1;
    }
  }
  if (columns == plane.width && rows == plane.height) return sums;
  for (std::size_t i = 0; i < sums.levels.size(); ++i) sums.levels[i] /= areas.levels[i];
  const float densest = std::ranges::max(sums.levels);
  constexpr float thresholds[2][2] = {{0.1F, 0.4F}, {0.55F, 0.25F}};
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x) {
      if (sums.at(x, y) <= densest * thresholds[y % 2][x % 2]) sums.at(x, y) = 0;
    }
  }
  return sums;
}

Lines draw_frames(const Film& film, Glyphs glyphs) {
  constexpr int widest = 35;  // Characters of a frame.
  const Extent dots = dots_of(glyphs);
  const Plane first = film.picture(0);
  const int longest = std::max(first.width, first.height);
  const int side = std::min(longest, widest * dots.width);
  const int columns = std::max(first.width * side / longest, 1);
  const int rows = std::max(first.height * side / longest, 1);
  const int characters = (columns + dots.width - 1) / dots.width + 2;
  const int pitch = std::max(characters, 14);
  const int count = std::min(film.frames(), (film_columns + 2) / pitch);
  Lines lines((rows + dots.height - 1) / dots.height + 1);
  for (int i = 0; i < count; ++i) {
    const int frame = (2 * i + 1) * film.frames() / (2 * count);
    const Lines picture = draw_dots(dither(film.picture(frame), columns, rows), glyphs);
    lines[0] += fmt::format("{:{}}", fmt::format(" {:.7g} ms", film.time_ms(frame)), pitch);
    for (std::size_t y = 0; y < picture.size(); ++y) {
      lines[y + 1] += picture[y] + std::string(pitch - characters, ' ');
    }
  }
  return lines;
}

Plane rate_chart(const std::vector<std::int64_t>& counts, int columns, int rows) {
  std::vector<double> rates(columns);
  for (int x = 0; x < columns; ++x) {
    const std::size_t first = x * counts.size() / columns;
    const std::size_t last = std::max((x + 1) * counts.size() / columns, first + 1);
    rates[x] = static_cast<double>(*std::max_element(counts.data() + first, counts.data() + last));
  }
  const double highest = std::ranges::max(rates);
  Plane plane(columns, rows);
  for (int x = 0; x < columns; ++x) {
    for (int y = 0; rates[x] * rows > y * highest; ++y) plane.at(x, rows - 1 - y) = 1;
  }
  return plane;
}

}  // namespace

Glyphs glyphs_of_locale() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') continue;
    const std::string locale = lower_case(value);
    const bool utf8 =
        locale.find("utf-8") != std::string::npos || locale.find("utf8") != std::string::npos;
    return utf8 ? Glyphs::braille : Glyphs::ascii;
  }
  return Glyphs::ascii;
}

std::string draw_raster(const Run& run, Glyphs glyphs) {
  const Extent dots = dots_of(glyphs);
  Lines lines;
  for (const Track& track : run.tracks) {
    const Activity& activity = track.activity;
    const std::vector<std::uint32_t> neurons = choose_neurons(activity, 2 * dots.height);
    const Lines picture = draw_dots(
        raster_of_neurons(activity, neurons, terminal_columns * dots.width, dots.height + 1),
        glyphs);
    const Lines labels{printable(track.name, glyphs),
                       fmt::format(" {} of {}", neurons.size(), activity.shape().size())};
    for (std::size_t i = 0; i < picture.size(); ++i) {
      lines.push_back(fmt::format("  {0:{1}.{1}} {2}", i < labels.size() ? labels[i] : "",
                                  label_columns, picture[i]));
    }
  }
  lines.push_back(std::string(label_columns + 3, ' ') +
                  draw_axis(0, static_cast<double>(run.steps) * run.dt_ms, terminal_columns));
  return fmt::format("{}", fmt::join(lines, "\n"));
}

std::string draw_film(const Film& film, Glyphs glyphs) {
  const Extent dots = dots_of(glyphs);
  const int columns = film_columns * dots.width;
  Lines lines;
  if (film.is_raster()) {
    const Plane raster = film.picture(film.frames() - 1);
    lines = draw_dots(dither(raster, columns, std::min(raster.height, 16 * dots.height)), glyphs);
  } else {
    lines = draw_frames(film, glyphs);
  }
  lines.push_back(fmt::format(" events in {:g} ms, up to {}", film.frame_ms(),
                              std::ranges::max(film.counts())));
  for (const std::string& line :
       draw_dots(rate_chart(film.counts(), columns, 2 * dots.height), glyphs)) {
    lines.push_back(line);
  }
  lines.push_back(draw_axis(film.time_ms(0), film.time_ms(film.frames()), film_columns));
  return fmt::format("{}", fmt::join(lines, "\n"));
}

}  // namespace snn::viz
