// A model's layers with every default and derived number worked out, for exporters and reports.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "layers/basic_layer.hpp"
#include "snn/simulator.hpp"

namespace snn {

/// Its spec has its name and, if its type has neurons, all their keys.
struct ResolvedLayer : BasicLayer {
  LayerSummary summary;
  std::vector<std::size_t> sources{};  ///< 0 is the network's input, and i + 1 is layer i.
  Shape input{};                       ///< Of the first source.
  std::optional<Dynamics> dynamics{};  ///< If its type has neurons.
  /// Its parameters by kind, as the forward pass uses them: weights after their norm and quantizer,
  /// a pool's one "weight", the quantized "mean", and every neuron parameter of a cell model,
  /// stored or not.
  Parameters arrays{};
  std::vector<int> delay_steps{};  ///< For each channel; empty without delays.
  /// In the units of Simulator::voltages: one number, or one for each channel or neuron. Empty
  /// unless its neurons fire. Adaptation is left out.
  std::vector<float> thresholds{};

  [[nodiscard]] const std::string& name() const { return summary.name; }
  /// Empty if there is no such array.
  [[nodiscard]] const std::vector<float>& values(const std::string& kind) const;
};

/// With its batch norms folded. Throws InputError if the model cannot be built.
std::vector<ResolvedLayer> resolve_layers(const Model& given);

/// The parameters of an untrained network.
Parameters initial_parameters(const NetworkSpec& network);

}  // namespace snn
