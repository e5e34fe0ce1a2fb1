#include "datasets/tables/time_type.hpp"

#include <algorithm>
#include <cmath>

#include "datasets/formats/timeline.hpp"

namespace snn {
namespace {

constexpr int float16_fraction_bits = 10;
constexpr int float32_fraction_bits = 23;

double step_at(double value, int fraction_bits) {
  return value == 0 ? 0 : std::ldexp(1.0, std::ilogb(value) - fraction_bits);
}

bool fits_float32(double value) { return static_cast<float>(value) == value; }

}  // namespace

double TimeType::period_us() const {
  const bool whole =
      stored.kind == NumberType::Kind::integer || stored.kind == NumberType::Kind::natural;
  if (!whole || (stored.bytes != 2 && stored.bytes != 4)) return period_of_32_bits;
  return std::ldexp(unit_us, static_cast<int>(8 * stored.bytes));
}

std::optional<Rounding> TimeType::rounding(std::span<const double> times, bool first) const {
  const bool narrow = stored.kind == NumberType::Kind::real && stored.bytes < 8;
  const bool widened =
      !narrow && first && times.size() >= 16 && std::ranges::all_of(times, fits_float32);
  if (!narrow && !widened) return std::nullopt;
  const auto largest = std::ranges::max_element(times, {}, [](double t) { return std::abs(t); });
  const bool half = narrow && stored.bytes == 2;
  const double step_us =
      unit_us * step_at(*largest, half ? float16_fraction_bits : float32_fraction_bits);
  // Round numbers fit float32 too, but not a clock's times in steps of seconds.
  if (step_us <= (narrow ? 1e3 : 1e6)) return std::nullopt;
  return Rounding{static_cast<std::size_t>(largest - times.begin()),
                  half     ? "float16"
                  : narrow ? "float32"
                           : "a copy of a float32",
                  step_us};
}

bool TimeType::may_be_unix_seconds(std::span<const double> times) const {
  if (stored.kind != NumberType::Kind::real || stored.bytes != 4) return false;
  const auto [first, last] = std::ranges::minmax(times);
  const double steps = (last - first) / step_at(last, float32_fraction_bits);
  // From 2008 to 2039, with many events at each time.
  return first > 1.2e9 && last < 2.2e9 && 4 * steps < static_cast<double>(times.size());
}

}  // namespace snn
