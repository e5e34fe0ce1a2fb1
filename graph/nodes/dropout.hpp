#pragma once

#include "graph/context.hpp"

namespace snn {

/// In training, silences each neuron for a whole sample with some probability, and scales the rest.
class Dropout final : public Node {
 public:
  /// `position` tells this layer's random numbers from those of others.
  Dropout(Graph& graph, ValueId input, double probability, int position);

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  [[nodiscard]] Tensor mask(Context& ctx) const;

  float probability_;
  int position_;
  SlotId mask_;
};

}  // namespace snn
