// From the coordinates of events to the neurons of a shape.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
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

/// What became of the events of one or more files.
struct Tally {
  std::int64_t events = 0;
  std::int64_t outside = 0;
  Shape extent;  ///< The smallest shape that would hold them all.

  Tally& operator+=(const Tally& other);
};

struct SpikeTrain {
  std::vector<Spike> spikes;  ///< In order of time; simultaneous ones in the order given.
  Tally tally;
};

/// Keeps simultaneous spikes in their order.
void sort_by_time(std::vector<Spike>& spikes);

/// `source` names the events in error messages.
SpikeTrain address_events(std::span<const Event> events, const Destination& to,
                          std::string_view source);

/// Throws if most events were outside, which means the wrong shape rather than a crop.
void require_mostly_inside(const Tally& tally, const Destination& to, std::string_view source);

std::string_view to_string(Destination::Side side);

}  // namespace snn
