#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "snn/checkpoint.hpp"
#include "train/engine.hpp"
#include "train/epoch.hpp"

namespace snn {

/// Finds what keeps a network from learning. Each kind of trouble is reported once, for the layer
/// that has it first or worst, because the others usually follow from that one.
class HealthWatch {
 public:
  /// The config must outlive the watch.
  explicit HealthWatch(const Config& config) : config_(config) {}

  /// The new warnings about silent and saturated layers. `when` completes "fired no spikes in".
  std::vector<std::string> check_rates(const std::vector<LayerValue>& firing_rates,
                                       std::string_view when);
  /// What the back end advises, once.
  void check_device(const Backend& backend, std::vector<std::string>& warnings);
  /// Those, and the new warnings about exploding gradients and dead neurons. It may run forward
  /// passes, so every rank calls it, and the engine needs a begin() afterwards.
  std::vector<std::string> check_epoch(const EpochResult& result, Engine& engine,
                                       const EpochPlan& plan, std::int64_t step);

 private:
  enum class Trouble : std::uint8_t { silence, saturation, explosion, dead_neurons, slow_device };

  /// Whether this kind is reported for the first time.
  bool is_new(Trouble trouble) { return reported_.insert(trouble).second; }
  void check_gradients(const EpochResult& result, std::vector<std::string>& warnings);
  void check_neurons(const EpochResult& result, Engine& engine, const EpochPlan& plan,
                     std::int64_t step, std::vector<std::string>& warnings);

  const Config& config_;
  std::set<Trouble> reported_;
  unsigned epochs_seen_ = 0;
  std::map<std::string, double> parameter_norms_;  ///< By layer, as last measured.
};

}  // namespace snn
