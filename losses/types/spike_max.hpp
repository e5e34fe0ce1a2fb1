// lava-dl's SpikeMax: the negative log-likelihood of the label, from the outputs' rates.
#pragma once

#include "losses/rate.hpp"

namespace snn {
namespace ops {

/// The negative logarithm of the label's probability: its softmax, or its share of the rates.
struct NegativeLogLikelihood {
  float weight;
  float logit_scale;
  float floor;  ///< If not 0, shares are taken, and it stands in for lower rates.

  SNN_INLINE float operator()(float* r, int outputs, const FrameGoal& goal) const {
    if (floor > 0) return weight * share(r, outputs, goal.label);
    return CrossEntropy{weight, logit_scale}(r, outputs, goal);
  }

  SNN_INLINE float share(float* r, int outputs, int label) const {
    const float own = max(r[label], floor);
    float total = 1e-6F;
    for (int n = 0; n < outputs; ++n) total += max(r[n], floor);
    for (int n = 0; n < outputs; ++n) r[n] = r[n] >= floor || n == label ? weight / total : 0;
    r[label] -= weight / own;
    return logf(total / own);
  }
};

}  // namespace ops

template <>
struct Loss<LossType::spike_max> : UsualLoss {
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) {
    return with_region(
        spec,
        {moving_window_field(spec),
         ConfigField("confidence", choice(&spec.confidence, {"probability", "softmax", "auto"}))
             .also({"mode"}),
         logit_scale_field(spec).idle_if(
             spec.confidence != Confidence::softmax,
             {"this loss has no softmax",
              "Remove it, or use cross_entropy, or spike_max with \"confidence: softmax\".",
              {"type", "confidence"}}),
         reduction_field(spec)});
  }
  static Goal goal(const LossSpec& spec, bool has_train) {
    return has_train && spec.moving_window_ms > 0 ? Goal::spike_train : Goal::label;
  }
  static auto op(const LossContext& c) {
    const int window = ops::moving_window(c);
    const float half_spike = 0.5F / static_cast<float>(window > 0 ? window : c.stop() - c.start());
    const ops::NegativeLogLikelihood likelihood{
        c.weight(ops::frames(c, window)), static_cast<float>(c.spec.logit_scale),
        c.spec.confidence == Confidence::softmax ? 0 : half_spike};
    return ops::rate_loss(c, likelihood, window);
  }
};

}  // namespace snn
