// Events that arrive as they happen, handed to a simulator in bounded memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/pipeline/spike_reader.hpp"

namespace snn {

/// A span of time is complete once an event beyond it has arrived. So the result depends on the
/// order of the events, and not on how they were cut into reads.
class LiveFeed {
 public:
  /// `format` is a suffix with its dot, or empty if the content is to decide.
  LiveFeed(ByteStream bytes, const std::string& format, const InputSpec& input);

  /// Waits until the next `steps` steps are complete, and returns how many of them there are: fewer
  /// if the stream ends, which is with the step of its last event. All of those gathered before
  /// must have been taken.
  int gather(int steps);
  /// The spikes of the next steps, for Simulator::advance().
  Sample take(int steps);

  /// Here the late events are those that arrived after their step had been gathered.
  [[nodiscard]] const EventCounts& counts() const { return reader_.tally.events; }
  /// Events that came after a later one, but in time to be played.
  [[nodiscard]] std::int64_t reordered() const { return reordered_; }
  /// How long after time 0 the first event is, once one has arrived.
  [[nodiscard]] std::optional<std::int64_t> first_us() const { return first_us_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const {
    return reader_.events.info().warnings;
  }

 private:
  /// Null at the end of the stream.
  const TimedSpike* peek();
  void hold(TimedSpike spike, std::int64_t from_us);
  void check_times() const;
  void require_near(const TimedSpike& spike) const;

  std::string name_;
  InputSpec input_;
  ops::Bins bins_;
  BinCounter counter_;
  SpikeReader reader_;
  std::optional<std::int64_t> origin_us_;
  std::optional<std::int64_t> first_us_;
  bool ended_ = false;
  bool shape_checked_ = false;

  // These count their times from the origin.
  std::vector<TimedSpike> arrived_;  ///< In the stream's order, from `next_` on.
  std::size_t next_ = 0;
  std::vector<TimedSpike> held_;  ///< Of the steps gathered, in order of time.
  std::int64_t latest_us_ = -1;

  std::int64_t reordered_ = 0;
  std::int64_t now_ = 0;
};

}  // namespace snn
