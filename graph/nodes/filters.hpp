#pragma once

#include <string>
#include <vector>

#include "graph/layer.hpp"

namespace snn {

/// Learned FIR filters over time, the same for every neuron. The input is numbers; the output has
/// a copy of it for each filter, one after the other.
class Filters final : public Layer {
 public:
  struct Design {
    int filters;
    int length;
    std::vector<float> initial{};  ///< Empty: uniform in +-scale / sqrt(length).
    double scale = 1;
  };

  Filters(Plan& plan, ValueId input, const std::string& layer, Design design, bool frozen);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

 private:
  [[nodiscard]] ops::FilterBank bank(const Pass& pass) const {
    return {pass.parameter(kernel_), design_.filters, design_.length};
  }

  ValueId input_;
  Design design_;
  bool learned_;
  std::string name_;
  ParameterId kernel_ = ParameterId::none;
  SlotId parts_;
};

}  // namespace snn
