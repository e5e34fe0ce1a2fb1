// From one file to the samples that it gives: itself, clips of it, or slices of those.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/pipeline/spike_reader.hpp"

namespace snn {

/// Part of a recording, up to but not including `stop_us`.
struct Clip {
  static constexpr std::int64_t endless = std::int64_t{1} << 61U;

  std::int64_t start_us = 0;
  std::int64_t stop_us = endless;
  bool always_file_clock = false;  ///< Whatever Preprocessing::start says.
  bool operator==(const Clip&) const = default;
};

inline constexpr std::array<std::optional<Clip>, 1> whole_recording;

struct Cuts {
  /// For each clip; only inputs, slices and segments are set.
  std::vector<std::vector<Sample>> samples;
  Tally tally;
  TimeRange times;
  std::vector<std::string> warnings;
  UnitEvidence unit{};
  std::vector<TimeRange>
      windows{};  ///< For each clip, the times that it covers on the file's clock.
};

/// An absent clip is the whole recording. With a stride, each is cut into slices of the input's
/// length; those with no events are left out, as are later ones that lack a tenth of it.
/// Throws InputError if the slices are too many, or a sample would need events past 71 minutes.
Cuts cut_recording(SpikeReader reader, const InputSpec& input,
                   std::span<const std::optional<Clip>> clips = whole_recording,
                   std::optional<double> stride_ms = {});

/// The same slices of a sample in memory. One that is a slice already stays as it is.
std::vector<Sample> slices_of(Sample whole, const InputSpec& input, double stride_ms);

}  // namespace snn
