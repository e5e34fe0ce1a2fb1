#include "snn/format.hpp"

#include <fmt/format.h>

#include <cmath>

namespace snn {

std::string format_duration(double seconds) {
  if (seconds < 0.00995) return fmt::format("{:.1f} ms", seconds * 1000);
  if (seconds < 0.9995) return fmt::format("{:.0f} ms", seconds * 1000);
  if (seconds < 59.95) return fmt::format("{:.1f} s", seconds);
  const auto whole = std::llround(seconds);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string format_count(std::int64_t count) {
  std::string digits = std::to_string(count);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits;
}

std::string format_count(std::int64_t count, std::string_view noun) {
  return format_count(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

std::string format_class(int label, const std::vector<std::string>& classes) {
  if (label < 0) return "none";
  std::string number = std::to_string(label);
  if (label >= std::ssize(classes) || classes[label] == number) return number;
  return fmt::format("{} ({})", number, classes[label]);
}

}  // namespace snn
