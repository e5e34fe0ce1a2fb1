// What the name of a column says.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "snn/input_spec.hpp"

namespace snn {

/// "Start time (ms)", "start_time_ms" and "startTimeMs" all have the stem "starttime" and a unit.
/// What follows an "@", as in "x@346", is left out.
struct Heading {
  explicit Heading(std::string_view text);

  std::string stem;
  TimeUnit unit = TimeUnit::automatic;
};

/// An automatic unit counts as a microsecond.
double microseconds_in(TimeUnit unit);

/// The columns of an event's fields.
struct Layout {
  enum Field : std::uint8_t { t, x, y, p };

  std::array<std::optional<std::size_t>, 4> columns{};
  TimeUnit unit = TimeUnit::automatic;

  /// The columns to read, of `count`. Without y or p, that is also every other one that `matches`
  /// the times in length, so that a field with an unknown name is not lost unnoticed.
  [[nodiscard]] std::vector<std::size_t> candidates(
      std::size_t count, const std::function<bool(std::size_t)>& matches) const;
  /// Events need no row or polarity.
  [[nodiscard]] bool complete() const { return columns[t] && columns[x]; }
};

/// Whether an array of this name may hold x and y side by side.
bool names_pairs(std::string_view heading);
/// Whether a polarity of this name is the number of a channel, rather than OFF or ON.
bool names_channels(std::string_view heading);

Layout layout_of(std::span<const std::string> headings);
/// From letters such as "xypt". Throws InputError unless they make a complete layout.
Layout layout_of_letters(std::string_view letters);

}  // namespace snn
