// What the type of a column can hold of its times.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "datasets/tables/number_type.hpp"

namespace snn {

struct Rounding {
  std::size_t row;
  std::string_view type;  ///< Such as "float32".
  double step_us;         ///< From this time to the next that the type has.
};

struct TimeType {
  NumberType stored;
  double unit_us;

  /// After how long the clock wraps. Wider types may hold the values of a camera's 32 bits.
  [[nodiscard]] double period_us() const;
  /// A time that is rounded to more than a millisecond. The first times also show if they were so
  /// before they were widened.
  [[nodiscard]] std::optional<Rounding> rounding(std::span<const double> times, bool first) const;
  /// float32 makes whole numbers of Unix seconds, so that they pass for microseconds.
  [[nodiscard]] bool may_be_unix_seconds(std::span<const double> times) const;
};

}  // namespace snn
