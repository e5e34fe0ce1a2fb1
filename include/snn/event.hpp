// Events, as files store them and as networks take them.
#pragma once

#include <cstdint>

namespace snn {

/// An event as a file stores it.
struct Event {
  std::int64_t t_us = 0;
  std::uint16_t x = 0;
  std::uint16_t y = 0;
  std::uint16_t p = 0;  ///< Polarity or channel.

  bool operator==(const Event&) const = default;
};

/// An event addressed to one neuron of a Shape: index = (y * width + x) * channels + channel.
struct Spike {
  std::uint32_t t_us = 0;
  std::uint32_t index = 0;

  bool operator==(const Spike&) const = default;
};

/// Which step an event at time t falls in: floor(t / dt), or the nearest with ties to even.
enum class Binning : std::uint8_t { floor, round };

}  // namespace snn
