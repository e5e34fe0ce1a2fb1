// Settings that have no effect because of other settings, such as the momentum of Adam.
#pragma once

#include <string>
#include <vector>

#include "snn/config.hpp"

namespace snn {

struct IdleSetting {
  std::string key;  ///< As in --set, such as "training.optimizer.momentum".
  std::string reason;
  std::string remedy;
  std::vector<std::string> causes;  ///< The keys whose values make this one idle.
  bool changed = false;             ///< Whether the value differs from the default.

  [[nodiscard]] std::string text() const { return key + " has no effect: " + reason; }
};

/// Resets every idle setting to its default, which leaves the run the same. Returns the idle
/// settings whose values ask for something: `momentum: 0` does not.
std::vector<IdleSetting> clear_idle_settings(Config& config);

/// The keys of `input` that change recordings, where the data is images or generated. They have no
/// effect on training, but playback uses them, so they are never reset.
std::vector<IdleSetting> idle_preprocessing(const Config& config);

/// Throws InputError if an idle setting differs from its default.
void refuse_idle_settings(Config config);

}  // namespace snn
