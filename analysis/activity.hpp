// What each layer did during playback, and the energy that a chip might spend on it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/anatomy.hpp"

namespace snn {

/// The synapses that each input of a layer feeds, in channel, row, column order, whatever their
/// weights. Empty if the layer has none.
std::vector<std::int64_t> fan_out(const LayerAnatomy& layer);

/// Totals over all samples.
struct LayerActivity {
  std::string name;
  std::int64_t neurons = 0;  ///< 0 for a layer of synapses alone.
  bool fires = false;
  std::int64_t spikes = 0;
  std::int64_t dead = 0;     ///< Neurons that fired in no sample.
  std::int64_t updates = 0;  ///< Neurons times their steps.
  std::int64_t synaptic_operations = 0;
  int time_factor = 1;

  /// Spikes per neuron and step.
  [[nodiscard]] double firing_rate() const {
    return static_cast<double>(spikes) / static_cast<double>(updates);
  }
};

/// Renames a layer called "input", which would hide the network's from Simulator::spike_counts.
Model with_countable_input(Model model);

class Activity {
 public:
  /// `model` is from with_countable_input(), and is the simulator's.
  explicit Activity(const Model& model);

  /// Adds all that a simulator with SimulatorOptions::count_spikes has played since its reset():
  /// `steps` steps of each of `samples` samples.
  void add(const Simulator& simulator, int samples, std::int64_t steps);

  [[nodiscard]] std::int64_t samples() const { return samples_; }
  /// Of all samples together.
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// The steps in which an input was not 0, summed over the inputs.
  [[nodiscard]] std::int64_t input_spikes() const;
  /// The layers that have neurons or synapses.
  [[nodiscard]] std::vector<LayerActivity> layers() const;

 private:
  [[nodiscard]] std::int64_t operations_of(std::size_t layer) const;

  std::vector<LayerAnatomy> anatomy_;
  std::vector<std::vector<std::int64_t>> counts_;  ///< Numbered as LayerAnatomy::sources are.
  std::vector<std::int64_t> layer_steps_;
  std::int64_t samples_ = 0;
  std::int64_t steps_ = 0;
};

/// The defaults are Loihi's; loihi_energy_source says where they are from.
struct EnergyCosts {
  double synapse_pj = 23.6;
  double update_pj = 81;
  double spike_pj = 1.7;

  bool operator==(const EnergyCosts&) const = default;
};

inline constexpr const char* loihi_energy_source =
    "Loihi's figures from Davies et al., IEEE Micro 2018, as quoted in table 7 of Van den Berghe "
    "et al., NeurIPS 2025";

struct Energy {
  double synapses_j = 0;
  double updates_j = 0;
  double spikes_j = 0;

  [[nodiscard]] double total_j() const { return synapses_j + updates_j + spikes_j; }
};

Energy energy_of(std::span<const LayerActivity> layers, const EnergyCosts& costs);

}  // namespace snn
