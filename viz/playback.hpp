// The page that plays runs back: see docs/playback.md.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "viz/replay.hpp"

namespace snn::viz {

inline constexpr std::string_view playback_kind = "playback";

struct NeuronId {
  std::string layer;
  int index = 0;  ///< In channel, row, column order.
};

struct PlaybackOptions {
  std::string title{};
  std::vector<NeuronId> traces{};  ///< Their voltages are kept unrounded, on top of `bytes`.
  std::size_t bytes = 9'500'000;   ///< The size that the page stays within.
};

struct PlaybackPage {
  std::string html;
  std::int64_t neurons = 0;   ///< Over all runs.
  std::int64_t voltages = 0;  ///< How many of those have theirs in the page.
};

/// Throws InputError unless the neuron has a voltage.
void check_trace(const std::vector<LayerSummary>& layers, const NeuronId& neuron);

/// Plays each stimulus twice: for its spikes, and then for as many voltages as there is room for.
/// Throws InputError for a run that is too long.
PlaybackPage render_playback(Replay& replay, std::span<const Stimulus> stimuli,
                             const PlaybackOptions& options = {});

}  // namespace snn::viz
