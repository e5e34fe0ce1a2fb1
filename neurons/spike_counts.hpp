// What the integer neurons share that may fire several times in a step. Their weights, thresholds
// and voltages are the chip's own integers.
#pragma once

#include "neurons/cell.hpp"

namespace snn {

/// The largest number that a state or a threshold of 16 bits holds.
inline constexpr std::int32_t max_int16 = 32767;

/// A threshold, which is cut to a whole number.
template <class N>
struct CountThreshold {
  typename N::Int whole;
  typename N::Real inverse;

  SNN_INLINE static CountThreshold of(float threshold) {
    const auto cut = static_cast<std::int32_t>(clamped(threshold, 1.0F, float{max_int16}));
    return {cut, 1.0F / static_cast<float>(cut)};
  }

  /// floor(v / threshold), or 0 for a negative v. Exact below 2^21: the half keeps the quotient
  /// further from a whole number than its rounding error reaches.
  [[nodiscard]] SNN_INLINE typename N::Int times_in(typename N::Int v) const {
    return N::truncate((N::to_real(max(v, N::integer(0))) + 0.5F) * inverse);
  }
};

/// The gradient of n = clamp(floor(u), 0, max_spikes) for u = v / threshold, and of the reset
/// v - n * threshold. The staircase counts as a ramp, which the surrogate continues on both sides.
struct CountGradient {
  float max_spikes;
  Surrogate surrogate;
  ResetGradient reset;

  /// `keys`, and those of the threshold and the gradient.
  static NeuronKeys keys_with(NeuronKeys keys, NeuronField threshold) {
    keys.fields.insert(keys.fields.begin(), threshold);
    keys.fields.insert(keys.fields.end(), {{"surrogate_width", 0, 0, 1e9},
                                           {"surrogate_scale", 1, 0, 1e9},
                                           neuron_parameter_learning_rate});
    keys.options.insert(keys.options.end(),
                        {Surrogate::option(Surrogate::arctan),
                         ResetGradient::option(ResetGradient::full), learn_threshold});
    return keys;
  }

  /// Also declares the chip's numbers, and appends the threshold to the neuron parameters. `gain`
  /// is the voltage that a weight of 1 gives in its first step.
  static CountGradient make(const NeuronSpec& spec, float max_spikes, double gain, Dynamics& out) {
    const double threshold = spec.values.at("threshold");
    out.neuron_parameters.push_back(threshold_parameter(spec, threshold, 1));
    out.neuron_parameters.back().highest = max_int16;
    out.output = max_spikes > 1 ? Output::graded : Output::spikes;
    out.counts_spikes = max_spikes > 1;
    out.quantizer = {1, -128, 127};
    out.integer = out.truncates = true;
    out.scale = out.voltage_step = 1;
    out.threshold_input = threshold / gain;
    out.unit_weight = static_cast<float>(min(out.threshold_input, 127.0));
    out.dense_weight_scale = out.conv_weight_scale = out.unit_weight;
    out.learning_rate = 0.5;
    // With one spike a step, a voltage is often several thresholds away, and would learn nothing.
    const double usual_width = max_spikes > 1 ? 0.5 : 4;
    const double width = spec.values.at("surrogate_width");
    return {max_spikes,
            Surrogate::make(spec, width > 0 ? max(width, 1e-6) : usual_width,
                            spec.values.at("surrogate_scale")),
            ResetGradient::make(spec)};
  }

  /// From the gradients of the count and of the voltage after the reset, returns that of the
  /// voltage before it, and adds to that of the threshold.
  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Real backward(const CountThreshold<N>& threshold,
                                                     const Firing<N>& step,
                                                     typename N::Real d_count,
                                                     typename N::Real d_after,
                                                     typename N::Real& d_threshold) const {
    const auto u = step.voltage * threshold.inverse;
    const auto slope = surrogate.template at<N>(u - clamped(u, N::real(1), N::real(max_spikes)));
    const auto d_fired = slope * N::fma(-reset.through, d_after, d_count * threshold.inverse);
    d_threshold -= N::fma(reset.gate * step.output, d_after, d_fired * u);
    return d_after + d_fired;
  }
};

}  // namespace snn
