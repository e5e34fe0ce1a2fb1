// Pictures made of characters, in lines of under 80 columns.
#pragma once

#include <cstdint>
#include <string>

#include "viz/film.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

enum class Glyphs : std::uint8_t {
  ascii,    ///< Two dots to a character.
  braille,  ///< Eight, in UTF-8.
};

/// Braille if the environment names a UTF-8 locale.
Glyphs glyphs_of_locale();

/// A few lines for each track, with a row of dots for each of some neurons. No newline at the end.
std::string draw_raster(const Run& run, Glyphs glyphs);
/// Evenly spaced frames side by side, and the rate of events. No newline at the end.
std::string draw_film(const Film& film, Glyphs glyphs);

}  // namespace snn::viz
