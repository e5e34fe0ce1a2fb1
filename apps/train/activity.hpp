#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "snn/checkpoint.hpp"

namespace snn::app {

/// Finds layers whose firing leaves nothing to learn from. Each kind of trouble is reported once,
/// for the first layer that has it, because those behind it usually follow.
class ActivityWatch {
 public:
  explicit ActivityWatch(const NetworkSpec& network);

  /// The new warnings. `when` completes "fired no spikes in".
  std::vector<std::string> check(const std::vector<LayerValue>& firing_rates,
                                 std::string_view when);

 private:
  std::set<std::string> busy_;  ///< Layers that work well when they fire at every step.
  bool silence_reported_ = false;
  bool saturation_reported_ = false;
};

}  // namespace snn::app
