// Mean-only batch norm. Padding and the empty slots of a batch take no part in it.
#pragma once

#include "core/ops/batch.hpp"
#include "core/quantizer.hpp"

namespace snn::ops {

/// parts[slice, b, f] = the sum over a slice of the steps.
struct SumOverTime {
  Batch batch;
  Tensor input;
  float* parts;

  static constexpr int block = 128;
  [[nodiscard]] SNN_INLINE static int slices_of(int steps) { return clamped(steps / 64, 4, 32); }
  [[nodiscard]] SNN_INLINE int blocks() const { return ceil_div(input.features, block); }
  [[nodiscard]] SNN_INLINE Index tasks() const {
    return Index{slices_of(input.steps)} * input.batch * blocks();
  }
  [[nodiscard]] SNN_INLINE static int width() { return block; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const int slices = slices_of(input.steps);
    const Index part = task / blocks();
    const int b = static_cast<int>(part % input.batch);
    const Index slice = part / input.batch;
    const Index begin = input.steps * slice / slices;
    const auto end =
        clamped<Index>(batch.length(b, input.steps), begin, input.steps * (slice + 1) / slices);
    const int first = static_cast<int>(task % blocks()) * block;
    team.accumulate(
        min(block, input.features - first), static_cast<int>(end - begin),
        [&](int i, int t) { return input.real((begin + t) * input.batch + b, first + i); },
        [&](int i, float total) { parts[part * input.features + first + i] = total; });
  }
};

/// A sample with padding counts as a fraction.
struct CountSamples {
  Batch batch;
  int batch_slots;
  int steps;
  float* count;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE int width() const { return batch_slots; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    const float samples = team.sum(batch_slots, [&](int b) {
      return static_cast<float>(batch.length(b, steps)) / static_cast<float>(steps);
    });
    team.once([&] { *count = samples; });
  }
};

/// Turns each channel's sum into its mean.
struct FinishMean {
  float terms;  ///< Of a channel, in one sample.
  int channels;
  float* means;    ///< After the last comes the number of samples.
  float* running;  ///< Optional: moves a tenth of the way to the mean.
  /// Optional: the mean is 0 where the quantizer clamps these.
  const float* gates;
  Quantizer quantizer;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE int width() const { return channels; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    const float samples = means[channels];
    team.each(channels, [&](int c) {
      const bool shut = gates != nullptr && quantizer.clamps(gates[c]);
      means[c] = shut ? 0 : means[c] / ((samples > 0 ? samples : 1) * terms);
      if (running != nullptr && samples > 0) running[c] = 0.9F * running[c] + 0.1F * means[c];
    });
  }
};

/// output = input + sign * Q(the channel's number).
struct ShiftChannels {
  Batch batch;
  const float* numbers;
  float sign;
  int channels;
  Quantizer quantizer;
  Tensor input;
  Tensor output;

  static constexpr bool elementwise = true;
  [[nodiscard]] SNN_INLINE Index tasks() const { return input.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return input.features; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    const bool empty = !batch.counts(row, input);
    team.each(input.features, [&](int f) {
      output.set(row, f, empty ? 0 : input.real(row, f) + sign * quantizer(numbers[f % channels]));
    });
  }
};

}  // namespace snn::ops
