// Playback that carries its state through a stream or a long recording, and answers each window.
#pragma once

#include "common/inputs.hpp"

namespace snn::app {

/// Whether the options ask for it. Throws InputError for a flag that does not go with the answer.
bool is_streaming(const SimOptions& options);

/// Plays the inputs one after the other, each from rest. Returns early on SIGINT or SIGTERM, and
/// when nobody reads standard output any more.
void stream_inputs(const SimOptions& options, Model model);

}  // namespace snn::app
