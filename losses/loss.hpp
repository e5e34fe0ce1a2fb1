// What the file of a loss defines. docs/equations.md has the equations of all losses.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/field.hpp"
#include "losses/signals.hpp"
#include "snn/model.hpp"
#include "snn/training_spec.hpp"

namespace snn {

/// What each sample must have.
enum class Goal : std::uint8_t { label, step_labels, label_or_counts, spike_train, values };

/// The step that is nearest to a time, within the sample or at its end.
inline int nearest_step(double ms, const InputSpec& timing) {
  return static_cast<int>(std::clamp<double>(std::nearbyint(ms / timing.dt_ms), 0, timing.steps));
}

/// What the operation of a loss is made from.
struct LossContext {
  const LossSpec& spec;
  const InputSpec& timing;  ///< Of the network's output.
  ops::LossSignals io;
  ops::Targets targets;
  const float* filter;  ///< Loss::filter() on the device, then the sums of its first 0 ... taps.
  int taps;

  [[nodiscard]] int step(double ms) const { return nearest_step(ms, timing); }
  /// The loss counts the steps [start(), stop()).
  [[nodiscard]] int start() const { return step(spec.start_ms); }
  [[nodiscard]] int stop() const { return spec.stop_ms ? step(*spec.stop_ms) : timing.steps; }
  /// The factor on each of a sample's terms.
  [[nodiscard]] float weight(Index terms) const {
    return spec.reduction == Reduction::mean ? 1 / static_cast<float>(terms) : 1;
  }
};

// The keys that several losses have.

/// `table`, and the keys of the part of a sample in which the output counts.
inline Fields with_region(LossSpec& spec, Fields table) {
  table.insert(table.begin(),
               {ConfigField("start_ms", &spec.start_ms, not_negative).also({"tgtSpikeRegion"}),
                {"stop_ms", &spec.stop_ms, not_negative}});
  return table;
}
inline ConfigField moving_window_field(LossSpec& spec) {
  return {"moving_window_ms", &spec.moving_window_ms, not_negative};
}
inline ConfigField logit_scale_field(LossSpec& spec) {
  return ConfigField("logit_scale", &spec.logit_scale, positive).neutral(1);
}
/// `table`, and the keys of PyTorch's cross_entropy.
inline Fields with_cross_entropy(LossSpec& spec, Fields table) {
  table.insert(
      table.end(),
      {ConfigField("label_smoothing", &spec.label_smoothing, below_one)
           .sparse()
           .also({"smoothing"}),
       ConfigField("class_weights", &spec.class_weights, not_negative).sparse().also({"weight"})});
  return table;
}
inline ConfigField reduction_field(LossSpec& spec) {
  return {"reduction", choice(&spec.reduction, {"sum", "mean"})};
}

/// What a loss is like unless it says otherwise.
struct UsualLoss {
  static constexpr bool needs_spikes = false;
  static constexpr bool skips_padding = false;  ///< Whether it takes sequences of any length.

  /// Its keys, without `type`.
  static Fields fields(LossSpec& /*spec*/) { return {}; }
  /// `has_train` says whether the samples come with target spike trains.
  static Goal goal(const LossSpec& /*spec*/, bool /*has_train*/) { return Goal::label; }
  static Decoding decoding(const LossSpec& /*spec*/) { return Decoding::sum; }
  /// `psp` is the PSP kernel of the network's last neurons.
  static std::vector<float> filter(const LossSpec& /*spec*/, const InputSpec& /*timing*/,
                                   const std::vector<float>& /*psp*/) {
    return {};
  }
};

/// losses/types/NAME.hpp specializes this template, as a UsualLoss with a static function
/// op(const LossContext&). That function returns a portable operation which writes LossSignals'
/// losses, counts and d_output, and whose scratch_floats() is the size of LossSignals::scratch.
template <LossType Type>
struct Loss;

}  // namespace snn
