// A recording of any length, handed to a simulator chunk by chunk in bounded memory.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "datasets/pipeline/spike_reader.hpp"

namespace snn {

class SpikeFeed {
 public:
  /// Reads the file through, which finds every error. A long one is read again as it is played.
  SpikeFeed(const std::filesystem::path& path, const InputSpec& input);
  SpikeFeed(const Sample& sample, const InputSpec& input);

  /// The spikes of the next `steps` steps, for Simulator::advance().
  Sample take(int steps);

  /// Throws InputError if the unit of time is ambiguous, or if there are events and none of them
  /// is in the first `steps` steps.
  void check(const std::string& name, std::int64_t steps) const;

  /// Up to and including the step of the last event.
  [[nodiscard]] std::int64_t steps() const;
  /// The most to take() at a time, if that is to be no more than a million spikes.
  [[nodiscard]] int longest_chunk() const;
  /// Spikes that have not been taken count as late.
  [[nodiscard]] EventCounts counts() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void survey(std::span<const TimedSpike> spikes);

  InputSpec input_;
  ops::Bins bins_;
  BinCounter counter_;
  EventCounts counts_;
  std::vector<std::string> warnings_;
  std::int64_t origin_us_ = 0;

  // What the first reading found.
  std::int64_t spikes_ = 0;
  TimeRange range_;
  std::int64_t first_playable_us_ = std::numeric_limits<std::int64_t>::max();  ///< From 0 on.
  UnitEvidence unit_;
  Origin source_ = Origin::file;
  std::int64_t disorder_us_ = 0;  ///< The most that a spike lies before one that precedes it.
  std::int64_t mark_us_ = 0;      ///< The latest time, after the last whole batch of spikes.
  std::int64_t shortest_batch_us_ = std::numeric_limits<std::int32_t>::max();

  std::optional<SpikeReader> reader_;  ///< Until all have been read.
  std::vector<TimedSpike> waiting_;    ///< In order of time, from `next_` on.
  std::size_t next_ = 0;
  std::int64_t latest_us_ = std::numeric_limits<std::int64_t>::min();  ///< Of those read.
  std::int64_t now_ = 0;
};

}  // namespace snn
