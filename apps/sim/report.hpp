// What snn-sim prints on standard output, as readable text or as JSON.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "snn/evaluation.hpp"

namespace snn::app {

struct Playback {
  std::string input;
  int prediction = no_prediction;
  std::vector<double> counts;
  int label = -1;                ///< -1 if the true class is not known.
  std::vector<double> values{};  ///< Of a regression model, which predicts no class.
  EventCounts events{};
};

/// A part of a stream.
struct Window {
  std::int64_t number = 0;  ///< From 0.
  double start_ms = 0.0;
  double stop_ms = 0.0;
  std::int64_t played_events = 0;
  std::int64_t late_events = 0;  ///< That arrived during it, but belong to earlier ones.
};

struct Timing {
  double seconds = 0.0;
  std::int64_t samples = 0;  ///< Played in that time, in `batches` batches.
  std::int64_t batches = 0;
  int steps = 0;  ///< Of each sample.
  double dt_ms = 0.0;
  int batch = 0;
  int chunk = 0;
};

/// "3", or "3 (wave)" if the class has a name that says more than its number. "none" for
/// no_prediction.
std::string format_class(int label, const std::vector<std::string>& classes);

/// `classes` are the names by label, and may be empty.
void print_playback(const Playback& playback, const std::vector<std::string>& classes, bool json);
void print_window(const Playback& playback, const Window& window,
                  const std::vector<std::string>& classes, bool json);
/// On standard error.
void print_warnings(const PlaybackReview& review);
/// A benchmark is read by scripts, so it is JSON with or without --json.
void print_benchmark(const Timing& timing, const std::string& device);

}  // namespace snn::app
