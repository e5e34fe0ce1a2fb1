#pragma once

#include "graph/nodes/learned_weights.hpp"

namespace snn {

/// Dense weights with a learned delay each, for a synapse that reads an Unfolding of `input`.
class DelayedWeights final : public LearnedWeights {
 public:
  DelayedWeights(Plan& plan, ValueId input, const LayerSpec& spec, const Dynamics& dynamics,
                 const std::string& prefix);

  [[nodiscard]] int taps() const { return layout_.taps; }
  [[nodiscard]] ParameterId direct() const override { return ParameterId::none; }
  [[nodiscard]] bool varies() const override { return true; }

  void initialize(Parameters& parameters, const Random& random) const override;
  void write(Pass& pass, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Pass& pass, float* d_weight_copy) const override;

 private:
  [[nodiscard]] ops::Gaussians gaussians(const Pass& pass) const;

  ops::Gaussians layout_{};
  float max_ms_;
  std::string name_;
  ParameterId delays_;
};

}  // namespace snn
