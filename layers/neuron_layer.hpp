// What the layer types with neurons share: currents, their norm, and the neurons with any feedback.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "graph/nodes/learned_weights.hpp"
#include "layers/builder.hpp"
#include "layers/window.hpp"

namespace snn {

/// One input current of some neurons, which is yet to be made.
struct Current {
  ValueId input;
  const Dynamics& dynamics;
  std::string prefix;  ///< Of the names of its parameters.
};

/// What neurons hear of their own spikes; see Recurrent.
struct RecurrentWeights {
  std::unique_ptr<Parametrization> weights;
  float offset = 0;
};

struct NeuronLayer {
  /// Adds the nodes that make a current. A model with two currents has it called twice.
  std::function<ValueId(Builder& layer, const Current& current)> current;
  std::function<RecurrentWeights(const Dynamics& dynamics)> recurrent{};  ///< Optional.
  Part part = Part::whole;
};

/// Returns the output of the neurons.
ValueId add_neurons(Builder& layer, const NeuronLayer& kind);

/// The weights that a layer's keys describe.
WeightDesign weights_of(const LayerSpec& spec, const ConvDescriptor& descriptor, double usual_scale,
                        const std::string& prefix);

/// The currents of the layer types, each with the layer's bias or weight.
ValueId dense_current(Builder& layer, const Current& current);
ValueId conv_current(Builder& layer, const Current& current, bool transposed);
ValueId pooled_current(Builder& layer, const Current& current, bool transposed);

}  // namespace snn
