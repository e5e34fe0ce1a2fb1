#pragma once

#include <string>

#include "graph/layer.hpp"

namespace snn {

/// Adds a learned number to each channel's currents.
class Bias final : public Layer {
 public:
  Bias(Plan& plan, ValueId input, const LayerSpec& spec, const Quantizer& quantizer,
       const std::string& prefix);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

 private:
  ValueId input_;
  int channels_;
  bool learned_;
  float initial_;
  Quantizer quantizer_;
  ParameterId bias_;
  std::string name_;
  SlotId parts_;
};

}  // namespace snn
