// A network as nodes that read and write values. layers/lower.hpp makes one.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "graph/layer.hpp"
#include "graph/nodes/neurons.hpp"
#include "snn/simulator.hpp"

namespace snn {

/// What one LayerSpec became.
struct Stage {
  LayerSummary summary;
  ValueId shown{};                      ///< What a recording shows; see Simulator::spikes.
  const Neurons* neurons = nullptr;     ///< Optional.
  std::size_t end = 0;                  ///< The graph's layers up to its last.
  std::vector<ParameterId> scalable{};  ///< What initialization may scale, to set its firing rate.
  std::optional<double> own_rate{};     ///< That rate, if not TrainingSpec::initial_rate.

  [[nodiscard]] bool fires() const { return neurons != nullptr && neurons->dynamics().fires(); }
  /// What Simulator::spike_counts counts.
  [[nodiscard]] ValueId counted() const { return fires() ? neurons->spikes() : shown; }
};

struct Graph {
  Plan plan;
  std::vector<std::unique_ptr<Layer>> layers{};  ///< Each after those whose outputs it reads.
  std::vector<Stage> stages{};
  ValueId input{};
  ValueId output{};
  std::vector<float> output_psp{};  ///< The PSP kernel of the last neurons, for the losses.
};

}  // namespace snn
