// Temporal efficient training (Deng et al. 2022): the cross-entropy of each step.
#pragma once

#include "losses/rate.hpp"

namespace snn {
namespace ops {

/// A cross-entropy, and a squared error that pulls every output to one value.
struct TetCriterion {
  CrossEntropy cross_entropy;
  float mse_weight;  ///< On each output's squared error.
  float mse_target;

  SNN_INLINE float operator()(float* r, int outputs, const FrameGoal& goal) const {
    float squares = 0;
    const float loss = cross_entropy.evaluate(r, outputs, goal, [&](int n, float gradient) {
      const float miss = r[n] - mse_target;
      squares += miss * miss;
      r[n] = gradient + 2 * mse_weight * miss;
    });
    return loss + mse_weight * squares;
  }
};

}  // namespace ops

template <>
struct Loss<LossType::tet> : UsualLoss {
  static constexpr bool skips_padding = true;

  static Fields fields(LossSpec& spec) {
    const IdleReason no_mse{"mse_weight is 0", "Remove it, or set mse_weight.", {"mse_weight"}};
    const Fields own{
        logit_scale_field(spec),
        ConfigField("mse_weight", &spec.mse_weight, below_one).also({"lambda", "lamb"}),
        ConfigField("mse_target", &spec.mse_target)
            .also({"phi", "means"})
            .idle_if(spec.mse_weight == 0, no_mse)};
    return with_region(spec, with_cross_entropy(spec, own));
  }
  static auto op(const LossContext& c) {
    const auto steps = static_cast<double>(ops::frames(c, 1));
    const double lambda = c.spec.mse_weight;
    const ops::TetCriterion criterion{
        ops::cross_entropy(c, static_cast<float>((1 - lambda) / steps)),
        static_cast<float>(lambda / steps / c.io.output.features),
        static_cast<float>(c.spec.mse_target)};
    auto op = ops::rate_loss(c, criterion, 1);
    op.averages = true;
    return op;
  }
};

}  // namespace snn
