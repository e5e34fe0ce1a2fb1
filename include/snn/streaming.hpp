// Playback that carries its state through a pipe or a long recording, and answers each window.
#pragma once

#include "snn/evaluation.hpp"

namespace snn {

/// The answer for one window. Its `events` count from the start of the input.
struct WindowAnswer : Answer {
  std::int64_t number = 0;  ///< From 0.
  double start_ms = 0.0;
  double stop_ms = 0.0;
  std::int64_t played_events = 0;
  std::int64_t late_events = 0;  ///< Events that arrived in this window but belong to earlier ones.
};

struct StreamOptions {
  /// A whole number of steps, or infinity for one window. Default: the model's sample length, or
  /// infinity if it has none.
  std::optional<double> window_ms{};
  std::string format{};   ///< Of a pipe whose content has no header, as a suffix such as "bs2".
  bool realtime = false;  ///< Whether to hold each answer back until its window's time has passed.
  int chunk = 0;          ///< These three are as in BatchOptions.
  std::vector<std::string> record{};
  std::filesystem::path record_file{};
  std::function<void(const WindowAnswer&)> on_window{};
  /// Polled between chunks, and every 50 ms of waiting. If it returns true, playback ends without
  /// answering the open window, and the recording is completed.
  std::function<bool()> should_stop{};
};

/// Plays the inputs one after the other, each from rest. A pipe plays until it is closed, and any
/// other input to its end if InputOptions::whole is set. Warnings go to InputOptions::note.
void play_windows(const Model& model, const Inputs& inputs, const Device& device,
                  const StreamOptions& options);

}  // namespace snn
