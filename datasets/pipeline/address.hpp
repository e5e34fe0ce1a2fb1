// From the coordinates of events to the neurons of a shape.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "snn/dataset.hpp"

namespace snn {

/// The neurons that events are sent to.
struct Destination {
  enum class Side : std::uint8_t { input, output };

  Side side = Side::input;
  Shape shape;
  bool merge_polarity = false;
};

inline Destination input_of(const InputSpec& input) {
  return {Destination::Side::input, input.shape, input.merge_polarity};
}

/// {n, 1, 1} and one row of n pixels number their neurons alike.
inline Shape grid_of(const Shape& shape) {
  return shape.height == 1 && shape.width == 1 ? Shape{1, 1, shape.channels} : shape;
}

/// What became of the events of one or more files.
struct Tally {
  EventCounts events;
  Shape extent;  ///< The smallest shape that would hold them all.

  Tally& operator+=(const Tally& other);
};

/// A Spike on the clock of its file.
struct TimedSpike {
  std::int64_t t_us;
  std::uint32_t index;
};

/// Finds the neurons of one recording's events, block by block.
class Addresser {
 public:
  /// `source` names the events in error messages.
  Addresser(const Destination& to, std::string source) : to_(to), source_(std::move(source)) {}

  /// Appends to `spikes`, and counts in `tally` the events outside the shape.
  void address(std::span<const Event> events, std::vector<TimedSpike>& spikes, Tally& tally);
  [[nodiscard]] const Shape& shape() const { return to_.shape; }
  [[nodiscard]] const std::string& source() const { return source_; }

 private:
  void require_one_polarity(std::span<const Event> events);

  Destination to_;
  std::string source_;
  std::optional<std::uint16_t> polarity_;
};

/// Both keep simultaneous spikes in their order.
void sort_by_time(std::vector<Spike>& spikes);
void sort_by_time(std::vector<TimedSpike>& spikes);

/// For events that are made here, whose times fit a Spike. In order of time.
std::vector<Spike> address_events(std::span<const Event> events, const InputSpec& input,
                                  const std::string& source);

/// Throws if most events were outside, which means the wrong shape rather than a crop.
void require_mostly_inside(const Tally& tally, const Destination& to, std::string_view source);

std::string_view to_string(Destination::Side side);

}  // namespace snn
