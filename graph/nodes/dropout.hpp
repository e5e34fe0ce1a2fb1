#pragma once

#include "graph/context.hpp"

namespace snn {

/// In training, silences each neuron with some probability, and scales the rest.
class Dropout final : public Node {
 public:
  /// `position` tells this layer's random numbers from those of others. Unless `each_step`, one
  /// draw holds for a whole sample.
  Dropout(Graph& graph, ValueId input, double probability, int position, bool each_step);

  void forward(Context& ctx) const override;
  void backward(Context& ctx) const override;

 private:
  [[nodiscard]] Tensor mask(Context& ctx) const;

  float probability_;
  int position_;
  bool each_step_;
  SlotId mask_;
};

}  // namespace snn
