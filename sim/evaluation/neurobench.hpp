// The metrics of NeuroBench (Yik et al., 2025). docs/evaluation.md defines them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "layers/resolved_layers.hpp"
#include "snn/evaluation.hpp"

namespace snn {

class NeuroBenchTally {
 public:
  /// `layers` are the model's.
  NeuroBenchTally(const Model& model, const std::vector<ResolvedLayer>& layers);

  /// Adds all that a simulator with SimulatorOptions::count_inputs has played since its reset():
  /// `steps` steps of each of `samples` samples.
  void add(const Simulator& simulator, int samples, std::int64_t steps);

  /// `layers` is the activity in the same samples.
  [[nodiscard]] NeuroBenchMetrics result(std::span<const LayerActivity> layers) const;

 private:
  /// One matrix, or the kernels of one convolution.
  struct Connection {
    std::string layer;
    bool recurrent;
    int time_factor;
    std::vector<std::int64_t> fan_out;  ///< Of each input, through weights other than 0.
    std::int64_t dense;                 ///< The products of one step, through all weights.
  };

  void connect(const ResolvedLayer& layer, bool recurrent, std::vector<float> weights);

  std::vector<Connection> connections_;
  NeuroBenchMetrics totals_;
};

}  // namespace snn
