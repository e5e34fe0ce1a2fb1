// The penalty on the firing rates of hidden layers.
#pragma once

#include "core/ops/batch.hpp"

namespace snn::ops {

/// The gradient, by each spike of a sample, of weight * (its layer's firing rate - target)^2.
struct RatePenalty {
  Batch batch;
  Tensor spikes;
  float weight, target;
  float chances;  ///< Neurons times steps, in a whole sample.
  float* counts;  ///< Optional, for each place: the spikes of the chunks so far.
  float* d_rate;

  [[nodiscard]] SNN_INLINE Index tasks() const { return spikes.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return spikes.steps * spikes.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index b) const {
    float count = team.sum(width(), [&](int i) {
      const Index row = Index{i / spikes.words()} * spikes.batch + b;
      return static_cast<float>(count_bits(spikes.row<Word>(row)[i % spikes.words()]));
    });
    team.once([&] {
      if (counts != nullptr) count = counts[b] += count;
      const bool empty = batch.sample(static_cast<int>(b)) < 0;
      d_rate[b] = empty ? 0 : 2 * weight * (count / chances - target) / chances;
    });
  }
};

}  // namespace snn::ops
