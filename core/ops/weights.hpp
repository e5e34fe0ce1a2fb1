// From the weights that are learned to the weights that synapses use, and back.
#pragma once

#include <cmath>

#include "core/ops/reduce.hpp"
#include "core/quantizer.hpp"
#include "core/tensor.hpp"

namespace snn::ops {

/// The copy of some weights that synapses read.
struct LowPrecisionCopy {
  void* data = nullptr;
  DType type = DType::f32;
  Quantizer quantizer{};
  int outputs = 0;  ///< The length of a row, and the same with its padding.
  int pitch = 0;

  SNN_INLINE void store(Index i, float w) const {
#ifdef __CUDA_ARCH__
    if (pitch != outputs) i += i / outputs * (pitch - outputs);
#endif
    store_real(data, type, i, quantizer(w));
  }
};

/// Learned weights are [tap, in channel within the group, out channel]. With these `groups`,
/// synapses see all the in channels, with zeros between the groups.
struct WeightLayout {
  int taps, group_inputs, outputs, groups;

  [[nodiscard]] SNN_INLINE int rows() const { return taps * group_inputs; }
  [[nodiscard]] SNN_INLINE Index spread(int row, int output) const {
    const int group = output / (outputs / groups);
    const int tap = row / group_inputs;
    return (Index{tap * groups + group} * group_inputs + row % group_inputs) * outputs + output;
  }
};

/// norms[n] = the length of output n's weights.
struct WeightNorms {
  WeightLayout layout;
  const float* weights;
  float* norms;

  [[nodiscard]] SNN_INLINE Index tasks() const { return layout.outputs; }
  [[nodiscard]] SNN_INLINE int width() const { return layout.rows(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index n) const {
    const float squares = team.sum(layout.rows(), [&](int r) {
      const float w = weights[Index{r} * layout.outputs + n];
      return w * w;
    });
    team.once([&] { norms[n] = max(sqrtf(squares), 1e-12F); });
  }
};

/// weight_copy = weights, or with weight norm gain * weights / norm.
struct CopyWeights {
  WeightLayout layout;
  const float* weights;
  const float* gains;  ///< Optional, with `norms`.
  const float* norms;
  LowPrecisionCopy weight_copy;
  bool zero_diagonal = false;

  [[nodiscard]] SNN_INLINE Index tasks() const { return layout.rows(); }
  [[nodiscard]] SNN_INLINE int width() const { return layout.outputs; }

  [[nodiscard]] SNN_INLINE float weight(Index row, int n) const {
    const float w = zero_diagonal && row == n ? 0 : weights[row * layout.outputs + n];
    return gains != nullptr ? w * (gains[n] / norms[n]) : w;
  }
  [[nodiscard]] SNN_INLINE Index place(Index row, int n) const {
    return layout.groups == 1 ? row * layout.outputs + n : layout.spread(static_cast<int>(row), n);
  }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    team.each(layout.outputs, [&](int n) { weight_copy.store(place(row, n), weight(row, n)); });
  }
};

/// step = bits * rms / 2^(bits - 1), so that the range is `bits` times the weights' root mean
/// square.
struct FitStep {
  const float* squares;  ///< Parts of the weights' sum of squares.
  int parts;
  float weights;
  int bits;
  Quantizer chip;  ///< If there is one, every level is one of its own.
  bool keep;       ///< Whether a step that is already there stays, so that playback is the same
                   ///< everywhere.
  float* step;

  [[nodiscard]] SNN_INLINE static Index tasks() { return 1; }
  [[nodiscard]] SNN_INLINE int width() const { return parts; }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index /*task*/) const {
    const float rms = sqrtf(team.sum(parts, [&](int i) { return squares[i]; }) / weights);
    const auto half = static_cast<float>(1 << (bits - 1));
    const float ideal = max(static_cast<float>(bits) * rms / half, 1e-20F);
    const float largest = min(-chip.lowest / half, chip.highest);
    team.once([&] {
      if (keep && *step > 0) return;
      *step = chip.step > 0 ? chip.step * clamped(rintf(ideal / chip.step), 1.0F, largest) : ideal;
    });
  }
};

/// Clears the gradient of the low-precision copy on a zero diagonal, and where the quantizer
/// clamped.
struct MaskGradient {
  CopyWeights made;
  bool where_clamped;
  float* d_weight_copy;

  [[nodiscard]] SNN_INLINE Index tasks() const { return made.tasks(); }
  [[nodiscard]] SNN_INLINE int width() const { return made.width(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index row) const {
    team.each(made.layout.outputs, [&](int n) {
      if ((made.zero_diagonal && row == n) ||
          (where_clamped && made.weight_copy.quantizer.clamps(made.weight(row, n))))
        d_weight_copy[made.place(row, n)] = 0;
    });
  }
};

/// The adjoint of CopyWeights. The gradient passes straight through the quantizer.
struct CopyGradient {
  WeightLayout layout;
  const float* weights;
  const float* gains;
  const float* norms;
  const float* d_weight_copy;
  float* d_weights;
  float* d_gains;

  [[nodiscard]] SNN_INLINE Index tasks() const { return layout.outputs; }
  [[nodiscard]] SNN_INLINE int width() const { return layout.rows(); }

  template <class Team>
  SNN_INLINE void operator()(Team& team, Index n) const {
    const auto at = [&](int r) { return Index{r} * layout.outputs + n; };
    const auto d = [&](int r) { return d_weight_copy[layout.spread(r, static_cast<int>(n))]; };
    float scale = 1;
    float along = 0;
    if (gains != nullptr) {
      const float dot = team.sum(layout.rows(), [&](int r) { return d(r) * weights[at(r)]; });
      team.once([&] { d_gains[n] = dot / norms[n]; });
      scale = gains[n] / norms[n];
      along = dot / norms[n] / norms[n];
    }
    team.each(layout.rows(),
              [&](int r) { d_weights[at(r)] = scale * (d(r) - along * weights[at(r)]); });
  }
};

}  // namespace snn::ops
