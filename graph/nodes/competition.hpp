#pragma once

#include <string>

#include "graph/nodes/parametrization.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// The recurrent weights of a kwta layer: each neuron inhibits the others and excites itself.
class Competition final : public Parametrization {
 public:
  struct Design {
    int neurons;
    int winners;
    double inhibition;
    double self_excitation;
  };

  Competition(Graph& graph, const Design& design, const Dynamics& dynamics);

  /// What every neuron gets at every step: the fewer the winners, the less.
  [[nodiscard]] float offset() const { return offset_; }
  [[nodiscard]] bool learned() const override { return learned_; }
  [[nodiscard]] Quantizer quantizer() const override { return quantizer_; }

  void write(Context& ctx, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Context& ctx, float* d_weight_copy) const override;

 private:
  int neurons_;
  Quantizer quantizer_;
  float inhibition_;
  float offset_;
  ParameterId excitation_;
  bool learned_;
};

}  // namespace snn
