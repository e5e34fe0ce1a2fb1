#pragma once

#include "graph/layer.hpp"

namespace snn {

/// In training, silences each neuron for a whole sample with some probability, and scales the rest.
class Dropout final : public Layer {
 public:
  /// `position` tells this layer's random numbers from those of others.
  Dropout(Plan& plan, ValueId input, double probability, int position);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  [[nodiscard]] Tensor mask(Pass& pass) const;

  ValueId input_;
  float probability_;
  int position_;
  SlotId mask_;
};

}  // namespace snn
