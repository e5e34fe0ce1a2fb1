#pragma once

#include "sim/pipe.hpp"

namespace snn::app {

/// Keeps playback from running ahead of the events' own clock, and says if it falls behind.
class Pacer {
 public:
  /// `start` is the wall time of the events' time 0.
  explicit Pacer(Clock::time_point start) : start_(start) {}

  /// Waits for the end of the next `seconds` of events. Playing them took `work`, which leaves out
  /// the waiting for them: a slow source is no fault of the playback.
  void pace(double seconds, Clock::duration work);
  void report() const;

 private:
  Clock::time_point start_;
  double played_s_ = 0;
  double work_s_ = 0;
  double behind_s_ = 0;
  double most_behind_s_ = 0;
  bool warned_ = false;
};

}  // namespace snn::app
