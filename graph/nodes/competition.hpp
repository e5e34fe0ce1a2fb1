#pragma once

#include <string>

#include "graph/nodes/parametrization.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// The recurrent weights of a kwta layer: each neuron inhibits the others and excites itself.
class Competition final : public Parametrization {
 public:
  Competition(Plan& plan, const LayerSpec& spec, const Dynamics& dynamics);

  /// What every neuron gets at every step: the fewer the winners, the less.
  [[nodiscard]] float offset() const { return offset_; }
  [[nodiscard]] bool learned() const override { return learned_; }
  [[nodiscard]] Quantizer quantizer() const override { return quantizer_; }

  void initialize(Parameters& parameters, const Random& random) const override;
  void write(Pass& pass, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Pass& pass, float* d_weight_copy) const override;

 private:
  int neurons_;
  bool learned_;
  Quantizer quantizer_;
  float inhibition_;
  float initial_;
  float offset_;
  ParameterId excitation_;
  std::string name_;
};

}  // namespace snn
