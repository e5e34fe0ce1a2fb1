#pragma once

#include <chrono>
#include <cstddef>

namespace snn::app {

/// One line on standard error that is redrawn as a run advances. Silent unless that is a terminal.
class ProgressBar {
 public:
  /// The run has done `epochs_before` of its `epochs` already.
  ProgressBar(int epochs_before, int epochs, bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  /// `done` of the `total` samples of an epoch, counted from 1, have been trained on.
  void update(int epoch, std::size_t done, std::size_t total);
  /// Makes room for other output until the next update of any bar.
  static void clear();

 private:
  using Clock = std::chrono::steady_clock;

  int epochs_before_;
  int epochs_;
  bool enabled_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
};

}  // namespace snn::app
