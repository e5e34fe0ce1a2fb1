#pragma once

#include <string>

#include "graph/nodes/parametrization.hpp"
#include "neurons/catalog.hpp"

namespace snn {

/// A weight for each connection, perhaps with weight norm, groups and quantization.
class LearnedWeights : public Parametrization {
 public:
  /// The names of the parameters begin with `prefix`.
  LearnedWeights(Plan& plan, const Shape& in, const LayerSpec& spec, const Dynamics& dynamics,
                 const std::string& prefix = "");

  [[nodiscard]] bool learned() const final { return about_.learned; }
  [[nodiscard]] Quantizer quantizer() const final { return quantizer_; }
  [[nodiscard]] ParameterId direct() const override;
  [[nodiscard]] bool elementwise() const override {
    return direct() != ParameterId::none && bits_ == 0;
  }

  void initialize(Parameters& parameters, const Random& random) const override;
  void prepare(Pass& pass) const final;
  void write(Pass& pass, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Pass& pass, float* d_weight_copy) const override;
  void resolve(Pass& pass, Parameters& parameters) const final;

 protected:
  [[nodiscard]] const Parameter& about() const { return about_; }
  [[nodiscard]] ParameterId weight() const { return weight_; }
  /// With its step, where that is fitted.
  [[nodiscard]] Quantizer quantizer(const Pass& pass) const;
  /// Clears the gradient of the weights that lava-dl's quantizer clamps.
  void mask(Pass& pass, float* d_weights) const;

 private:
  [[nodiscard]] ops::CopyWeights copy_op(Pass& pass, ops::LowPrecisionCopy weight_copy) const;

  ops::WeightLayout layout_{};
  Parameter about_;
  std::string gain_name_;
  float initial_range_ = 0;
  int bits_;
  Quantizer chip_;
  Quantizer quantizer_;
  bool masked_;
  ParameterId weight_ = ParameterId::none;
  ParameterId gain_ = ParameterId::none;
  ParameterId step_ = ParameterId::none;
  SlotId norms_ = SlotId::none;
  SlotId squares_ = SlotId::none;
};

}  // namespace snn
