// Which recordings a model has learned from, so that none of them is later scored as held out.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <limits>
#include <vector>

namespace snn {

/// The part of a recording that a sample was cut from.
struct Segment {
  /// A hash of the recording's events, or of an image's pixels. It does not depend on the file's
  /// name or format. 0 if it is not known.
  std::uint64_t recording = 0;
  std::int64_t from_us = std::numeric_limits<std::int64_t>::min();  ///< On the recording's clock.
  std::int64_t to_us = std::numeric_limits<std::int64_t>::max();
  auto operator<=>(const Segment&) const = default;
};

struct Provenance {
  /// The segments used for training, validation and test. Each list is sorted and has no overlaps.
  std::array<std::vector<Segment>, 3> splits{};
  /// Set for a model from release 0.1, which stored no segments. Its held-out samples were chosen
  /// by their positions in the data set, and can only be found again in that way.
  bool by_position = false;

  /// Whether any part of the segment was used for training. A recording of fewer than 16 events
  /// may equal another by chance, and is never recognized.
  [[nodiscard]] bool trained_on(const Segment& segment) const;
  /// Adds the segments of an earlier run.
  void merge(const Provenance& other);
  bool operator==(const Provenance&) const = default;
};

}  // namespace snn
