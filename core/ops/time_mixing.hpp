// Products over time with weights that all neurons of a layer share, as in the PSN.
//
// All samples of a step are taken as one flat array, with their padding.
#pragma once

#include "core/ops/reduce.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// output[t] = bias(t) + the sum over j < length of weight(t, j) * input[source(t, j)].
struct TimeWeights {
  const float* weights;  ///< Sliding: [length], by age. Otherwise [length, length], for each step.
  const float* biases;   ///< One, or one for each step.
  bool sliding;
  int length;
  int window;     ///< A matrix has its full weights only for ages from 0 to below this,
  float outside;  ///< and this factor on the others.

  [[nodiscard]] SNN_INLINE int source(int t, int j) const { return sliding ? t - j : j; }
  [[nodiscard]] SNN_INLINE float mask(int t, int j) const {
    return sliding || (j <= t && t - j < window) ? 1 : outside;
  }
  [[nodiscard]] SNN_INLINE float weight(int t, int j) const {
    return mask(t, j) * weights[sliding ? j : t * length + j];
  }
  [[nodiscard]] SNN_INLINE float bias(int t) const { return biases[sliding ? 0 : t]; }
};

SNN_INLINE Index elements_of_step(const Tensor& t) { return Index{t.batch} * t.pitch(); }

/// Steps count fastest among the tasks, so that what they all read is still in the cache.
struct MixTime {
  TimeWeights mixing;
  Tensor input;
  Tensor output;

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return output.steps * ceil_div<Index>(elements_of_step(output), task_elements);
  }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index step = elements_of_step(output);
    const auto t = static_cast<int>(task % output.steps);
    const Index first = task / output.steps * task_elements;
    const float bias = mixing.bias(t);
    team.accumulate(
        elements_of_task(step, task / output.steps),
        mixing.sliding ? min(mixing.length, t + 1 + input.history) : mixing.length,
        [&](int i, int j) {
          return mixing.weight(t, j) *
                 load_real(input.data, input.type, mixing.source(t, j) * step + first + i);
        },
        [&](int i, float total) {
          store_real(output.data, output.type, t * step + first + i, total + bias);
        });
  }
};

/// The adjoint of MixTime. With sliding weights, d_output may have more steps than d_input.
struct MixTimeBackward {
  TimeWeights mixing;
  Tensor d_output;
  Tensor d_input;

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return d_input.steps * ceil_div<Index>(elements_of_step(d_input), task_elements);
  }
  [[nodiscard]] SNN_INLINE static int width() { return task_elements; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const Index step = elements_of_step(d_input);
    const auto s = static_cast<int>(task % d_input.steps);
    const Index first = task / d_input.steps * task_elements;
    const int earliest = mixing.sliding ? s : 0;
    team.accumulate(
        elements_of_task(step, task / d_input.steps), min(mixing.length, d_output.steps - earliest),
        [&](int i, int k) {
          return mixing.weight(earliest + k, mixing.sliding ? k : s) *
                 load_real(d_output.data, d_output.type, (earliest + k) * step + first + i);
        },
        [&](int i, float total) {
          store_real(d_input.data, d_input.type, s * step + first + i, total);
        });
  }
};

/// The gradients of weight(t, j) and of bias(t), in parts that each cover a slice of a step.
struct MixTimeGradient {
  TimeWeights mixing;
  Tensor input;
  Tensor d_output;
  int slices;
  float* d_weights;  ///< [slice, step, length]
  float* d_biases;   ///< [slice, step]

  [[nodiscard]] SNN_INLINE Index tasks() const {
    return Index{slices} * d_output.steps * (mixing.length + 1);
  }
  [[nodiscard]] SNN_INLINE int width() const {
    return static_cast<int>(min<Index>(elements_of_step(d_output) / slices / 4, task_elements));
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index task) const {
    const auto j = static_cast<int>(task % (mixing.length + 1));
    const Index part = task / (mixing.length + 1);
    const auto t = static_cast<int>(part % d_output.steps);
    const Index slice = part / d_output.steps;
    const Index step = elements_of_step(d_output);
    const auto d = [&](Index i) { return load_real(d_output.data, d_output.type, t * step + i); };
    if (j == mixing.length) {
      const float total = sum(team, slice, d);
      team.once([&] { d_biases[part] = total; });
      return;
    }
    const int s = mixing.source(t, j);
    const auto product = [&](Index i) {
      return d(i) * load_real(input.data, input.type, s * step + i);
    };
    const float mask = s >= -input.history ? mixing.mask(t, j) : 0;
    const float total = mask != 0 ? mask * sum(team, slice, product) : 0;
    team.once([&] { d_weights[part * mixing.length + j] = total; });
  }

  /// Of term(i) over a slice of a step, without the padding.
  template <class Team, class Term>
  SNN_INLINE float sum(Team& team, Index slice, const Term& term) const {
    const Index words = Index{d_output.batch} * d_output.words();
    const Index first = words * slice / slices * word_bits;
    const auto count = static_cast<int>(words * (slice + 1) / slices * word_bits - first);
    const int pitch = d_output.pitch();
    if (pitch == d_output.features) return team.sum(count, [&](int i) { return term(first + i); });
    const auto feature = static_cast<int>(first % pitch);
    return team.sum(count, [&](int i) {
      return (feature + i) % pitch < d_output.features ? term(first + i) : 0.0F;
    });
  }
};

}  // namespace snn::ops
