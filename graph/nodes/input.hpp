#pragma once

#include <string>

#include "graph/layer.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// The currents of the layer types input and neurons: each neuron has one input.
class DirectInput final : public Layer {
 public:
  DirectInput(Plan& plan, ValueId input, const LayerSpec& spec, const Dynamics& dynamics,
              const std::string& prefix);

  void forward(Pass& pass) const override;
  void backward(Pass& pass) const override;
  void initialize(Parameters& parameters, const Random& random) const override;

 private:
  [[nodiscard]] ops::ScaleInput scaling(Pass& pass, const Tensor& output) const;

  ValueId input_;
  ops::ScaleInput constants_{};
  bool learned_;
  Parameters initial_;
  ParameterId weight_ = ParameterId::none;
  ParameterId bias_ = ParameterId::none;
  SlotId parts_;
};

}  // namespace snn
