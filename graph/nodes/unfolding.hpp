#pragma once

#include "graph/layer.hpp"

namespace snn {

/// A step's input and those of the `taps` - 1 steps before it, side by side; see ops::Unfold.
class Unfolding final : public Layer {
 public:
  Unfolding(Plan& plan, ValueId input, int taps);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  ValueId input_;
};

}  // namespace snn
