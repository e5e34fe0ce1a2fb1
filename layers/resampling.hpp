// Layers that rearrange a signal in time.
#pragma once

#include "layers/layer.hpp"

namespace snn {

/// The means of `factor` steps at a time.
class Decimation final : public Layer {
 public:
  Decimation(Plan& plan, ValueId input, int factor);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;

 private:
  ValueId input_;
  int factor_;
};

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
