// What snn-train prints: its results, as readable text or as JSON, and its progress.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "snn/series.hpp"

namespace snn::app {

/// `run` names it among several, and may be empty.
void print_epoch(const EpochResult& epoch, int epochs, bool json, const std::string& run);
void print_benchmark(const BenchmarkResult& result, const std::string& device);
/// The network, and the device memory that training it needs.
void print_plan(const Config& config, const Device& device, const Ranks& ranks, bool json);
/// The mean and the spread of each setting.
void print_summary(const std::vector<GridSetting>& series, bool json);

/// The loss and accuracy of each split that has them, on one line.
std::string format_scores(const EpochResult& epoch);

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
