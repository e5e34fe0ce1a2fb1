#pragma once

#include "graph/layer.hpp"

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

}  // namespace snn
