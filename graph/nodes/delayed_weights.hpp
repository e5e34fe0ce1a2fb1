#pragma once

#include "core/ops/synaptic_delay.hpp"
#include "graph/nodes/learned_weights.hpp"

namespace snn {

/// Dense weights with a learned delay each, for a product that reads an Unfolding of `input`.
class DelayedWeights final : public LearnedWeights {
 public:
  DelayedWeights(Graph& graph, ValueId input, const WeightDesign& design,
                 const SynapticDelaySpec& delay, const Dynamics& dynamics);

  /// The steps that its delays span. Throws InputError if they are too few or too many.
  static int taps(const InputSpec& timing, const SynapticDelaySpec& delay);

  [[nodiscard]] ParameterId direct() const override { return ParameterId::none; }
  [[nodiscard]] bool varies() const override { return true; }

  void initialize(Parameters& parameters, const Random& random) const override;
  void write(Context& ctx, ops::LowPrecisionCopy weight_copy) const override;
  void learn(Context& ctx, float* d_weight_copy) const override;

 private:
  [[nodiscard]] ops::Gaussians gaussians(const Context& ctx) const;

  ops::Gaussians layout_{};
  float max_ms_;
  std::string name_;
  ParameterId delays_;
};

}  // namespace snn
