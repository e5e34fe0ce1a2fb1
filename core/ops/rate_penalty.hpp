// Firing rates, and the penalty on those of hidden layers.
#pragma once

#include "core/ops/batch.hpp"

namespace snn::ops {

/// The spikes of one slot of a batch, from a step on.
template <class Team>
SNN_INLINE float count_spikes(Team& team, const Tensor& spikes, Index b, int first = 0) {
  return team.sum((spikes.steps - first) * spikes.words(), [&](int i) {
    const Index row = Index{first + i / spikes.words()} * spikes.batch + b;
    return static_cast<float>(count_bits(spikes.row<Word>(row)[i % spikes.words()]));
  });
}

/// Takes padding and the empty batch slots out of a layer's count. Neurons with a bias fire in
/// those too.
struct DiscountEmpty {
  Batch batch;
  Tensor spikes;
  std::uint64_t* count;

  [[nodiscard]] SNN_INLINE Index tasks() const { return spikes.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return spikes.steps * spikes.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index b) const {
    const int length = batch.length(static_cast<int>(b), spikes.steps);
    if (length == spikes.steps) return;
    const auto own = static_cast<std::uint64_t>(count_spikes(team, spikes, b, length));
    team.once([&] { team.atomic_subtract(*count, own); });
  }
};

/// The gradient, by each spike of a sample, of weight * (its layer's firing rate - target)^2.
struct RatePenalty {
  Batch batch;
  Tensor spikes;
  float weight, target;
  float chances;  ///< Neurons times steps, in a whole sample.
  float* counts;  ///< Optional, for each batch slot: the spikes of the chunks so far.
  float* d_rate;

  [[nodiscard]] SNN_INLINE Index tasks() const { return spikes.batch; }
  [[nodiscard]] SNN_INLINE int width() const { return spikes.steps * spikes.words(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index b) const {
    float count = count_spikes(team, spikes, b);
    team.once([&] {
      if (counts != nullptr) count = counts[b] += count;
      const bool empty = batch.sample(static_cast<int>(b)) < 0;
      d_rate[b] = empty ? 0 : 2 * weight * (count / chances - target) / chances;
    });
  }
};

}  // namespace snn::ops
