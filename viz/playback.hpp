// The page that plays runs back: see docs/playback.md.
#pragma once

#include <span>
#include <string_view>

#include "snn/playback.hpp"
#include "viz/replay.hpp"

namespace snn::viz {

inline constexpr std::string_view playback_kind = "playback";

/// Plays each stimulus for its spikes, and again for as many voltages as there is room for.
/// Throws InputError for a run that is too long.
PlaybackPage render_playback(Replay& replay, std::span<const Stimulus> stimuli,
                             const PlaybackOptions& options = {});

}  // namespace snn::viz
