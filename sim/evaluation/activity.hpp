// What each layer did during playback.
#pragma once

#include <cstdint>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "sim/evaluation/neurobench.hpp"
#include "snn/evaluation.hpp"

namespace snn {

/// The synapses that each input of a layer feeds, in channel, row, column order, whatever their
/// weights. Empty if the layer has none.
std::vector<std::int64_t> fan_out(const ResolvedLayer& layer);

class Activity {
 public:
  /// `model` is from with_countable_input(), and is the simulator's.
  explicit Activity(const Model& model);

  /// Adds all that a simulator with SimulatorOptions::count_spikes and count_inputs has played
  /// since its reset(): `steps` steps of each of `samples` samples.
  void add(const Simulator& simulator, int samples, std::int64_t steps);

  [[nodiscard]] std::int64_t samples() const { return samples_; }
  /// Of all samples together.
  [[nodiscard]] std::int64_t steps() const { return steps_; }
  /// The steps in which an input was not 0, summed over the inputs.
  [[nodiscard]] std::int64_t input_spikes() const;
  /// The layers that have neurons or synapses.
  [[nodiscard]] std::vector<LayerActivity> layers() const;
  [[nodiscard]] NeuroBenchMetrics neurobench() const { return neurobench_.result(layers()); }

 private:
  [[nodiscard]] std::int64_t operations_of(std::size_t layer) const;

  std::vector<ResolvedLayer> resolved_;
  NeuroBenchTally neurobench_;
  std::vector<std::vector<std::int64_t>> counts_;  ///< Numbered as ResolvedLayer::sources are.
  std::vector<std::int64_t> layer_steps_;
  std::int64_t samples_ = 0;
  std::int64_t steps_ = 0;
};

}  // namespace snn
