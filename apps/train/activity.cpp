#include "train/activity.hpp"

#include <fmt/format.h>

#include <utility>

namespace snn::app {

ActivityWatch::ActivityWatch(const NetworkSpec& network) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (network.layers[i].neuron.value_or(network.neuron).model == "sigma_delta")
      busy_.insert(layer_name(network, i));
  }
}

std::vector<std::string> ActivityWatch::check(const std::vector<LayerValue>& firing_rates,
                                              std::string_view when) {
  constexpr double saturated = 0.5;
  std::vector<std::string> warnings;
  for (const auto& [layer, rate] : firing_rates) {
    if (rate == 0 && !std::exchange(silence_reported_, true)) {
      warnings.push_back(
          fmt::format("Warning: layer \"{}\" fired no spikes in {}, so the network may not learn.\n"
                      "  Raise its weight_scale, lower its threshold or, if training silenced it, "
                      "lower the learning rate.",
                      layer, when));
    } else if (rate > saturated && !busy_.contains(layer) &&
               !std::exchange(saturation_reported_, true)) {
      warnings.push_back(
          fmt::format("Warning: layer \"{}\" fired at {:.0f}% of the steps in {}, so the network "
                      "may not learn.\n"
                      "  Lower its weight_scale (of pooling, its weight) or, if training did this, "
                      "the learning rate.",
                      layer, 100 * rate, when));
    }
  }
  return warnings;
}

}  // namespace snn::app
