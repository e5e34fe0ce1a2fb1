// What lava-dl's fixed-point neurons share. A state is an integer Y that stands for Y / S, where
// S = 64 * scale; a decay d keeps (4096 - round(4096 d)) 4096ths of it, rounded toward zero.
#pragma once

#include <bit>
#include <string>

#include "neurons/cell.hpp"
#include "snn/error.hpp"

namespace snn::lava {

inline constexpr NeuronField scale_field{"scale", 64, 1, 4096, {}, true};
inline constexpr NeuronField tau_grad{"tau_grad", 1, 1e-9, 1e9};
inline constexpr NeuronField scale_grad{"scale_grad", 1, 0, 1e9};
inline constexpr NeuronOption graded_spike{"graded_spike"};
constexpr NeuronOption delay_shift(bool fallback) {
  return {"delay_shift", NeuronOption::truth, fallback ? 1 : 0};
}

constexpr NeuronField decay_field(std::string_view key, double fallback) {
  return {key, fallback, 0, 1, Spread::random};
}

inline NeuronParameterSpec decay_of(const NeuronSpec& spec, const char* key) {
  return decay_parameter(spec, key, spec.values.at(key));
}

/// The keys of a model that fires, around its own.
inline NeuronKeys keys_with(std::vector<NeuronField> fields, bool adaptive) {
  fields.insert(fields.begin(), {"threshold", 1.25, 1e-6, 1e4, Spread::random});
  if (adaptive) {
    fields.insert(fields.end(), {{"threshold_step", 0.5, 0, 1e4},
                                 decay_field("threshold_decay", 0.1),
                                 decay_field("refractory_decay", 0.3)});
  }
  fields.insert(fields.end(), {scale_field, tau_grad, scale_grad, neuron_parameter_learning_rate});
  return {fields,
          {graded_spike, delay_shift(true), Surrogate::option(), ResetGradient::option(),
           learn_decays, learn_threshold, per_channel}};
}

/// Returns the scale, and declares it and the weights' quantizer.
inline double read_scale(const NeuronSpec& spec, Dynamics& out) {
  const double scale = spec.values.at("scale");
  if (!std::has_single_bit(static_cast<unsigned>(scale))) {
    throw InputError("neuron scale is " + std::to_string(static_cast<int>(scale)) +
                     "; give a power of two.");
  }
  out.quantizer = Quantizer::chip(scale);
  out.scale = scale;
  out.voltage_step = 1 / (64 * scale);
  return scale;
}

/// The threshold as a neuron parameter, cut to a multiple of 1 / scale.
inline NeuronParameterSpec read_threshold(const NeuronSpec& spec, double scale, double lowest) {
  const double threshold = std::trunc(spec.values.at("threshold") * scale) / scale;
  if (threshold < lowest) {
    throw InputError(
        "the neuron's threshold is under 1 / scale, and would count as 0.\n  Raise one of the "
        "two.");
  }
  return threshold_parameter(spec, threshold, lowest);
}

/// The gradients of what a spike compares.
template <class N>
struct Compared {
  typename N::Real d_value, d_level;
};

struct Constants {
  float state_scale, per_state;  // S and 1 / S.
  std::int32_t threshold_step;
  float binary, graded, direct;  // One is 1 and the others 0: what is sent is z, z y or y.
  Surrogate surrogate;
  float graded_peak;  // The slope of a graded spike above its level.
  float two_tau;
  ResetGradient reset;

  static Constants plain(double scale) {
    return {static_cast<float>(64 * scale),
            static_cast<float>(1 / (64 * scale)),
            0,
            0,
            0,
            1,
            {},
            0,
            1,
            {}};
  }

  /// Of a model that fires. Appends the threshold, and the two decays of adaptation, to the neuron
  /// parameters.
  static Constants make(const NeuronSpec& spec, double kappa, double mu, Dynamics& out) {
    const double scale = read_scale(spec, out);
    const NeuronParameterSpec threshold = read_threshold(spec, scale, 1 / scale);
    const double tau = kappa * spec.values.at("tau_grad") * threshold.value;
    const double gain = mu * spec.values.at("scale_grad");
    Constants c = plain(scale);
    out.output = graded_spike.of(spec) != 0 ? Output::graded : Output::spikes;
    c.direct = 0;
    (out.output == Output::graded ? c.graded : c.binary) = 1;
    c.two_tau = static_cast<float>(2 * tau);
    c.surrogate = Surrogate::make(spec, tau, gain / (2 * tau));
    c.graded_peak = static_cast<float>(gain);
    c.reset = ResetGradient::make(spec);
    out.latency = delay_shift(true).of(spec);
    out.threshold_input = threshold.value;
    out.integer = true;
    out.neuron_parameters.push_back(threshold);
    if (!spec.values.contains("threshold_step")) return c;
    out.adaptive = true;
    c.threshold_step = 64 * static_cast<int>(scale * spec.values.at("threshold_step"));
    for (const char* key : {"threshold_decay", "refractory_decay"}) {
      out.neuron_parameters.push_back(decay_of(spec, key));
      out.neuron_parameters.back().learned &= c.reset.gate != 0;
    }
    return c;
  }

  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Int fix(typename N::Real x) const {
    return N::truncate(state_scale * x);
  }
  template <class N>
  [[nodiscard]] SNN_INLINE typename N::Real real(typename N::Int y) const {
    return per_state * N::to_real(y);
  }
  [[nodiscard]] SNN_INLINE std::int32_t fix_threshold(float threshold) const {
    return 64 * static_cast<std::int32_t>(state_scale / 64 * threshold);
  }

  /// From the gradient of the output, and that which the reset gives the spike.
  template <class N>
  [[nodiscard]] SNN_INLINE Compared<N> compare(typename N::Real value, typename N::Real level,
                                               typename N::Real d_output,
                                               typename N::Real d_spike) const {
    const auto falloff = surrogate.falloff<N>(value - level);
    const auto slope = surrogate.peak * falloff;
    const auto by_value =
        N::fma(graded * graded_peak, value > level ? N::real(1) : falloff, N::real(direct));
    const auto d_binary = slope * N::fma(binary, d_output, d_spike);
    return {N::fma(by_value, d_output, d_binary),
            N::fma(-graded * slope, value * d_output, -d_binary)};
  }
};

/// A share in 4096ths, as an integer for the forward pass and a number for the backward pass.
template <class N>
struct Share {
  typename N::Int whole;
  typename N::Real real;

  [[nodiscard]] SNN_INLINE typename N::Int of(typename N::Int y) const {
    return N::decay(y, whole);
  }
};

SNN_INLINE Share<Scalar> share_of(float in_4096ths) {
  return {static_cast<std::int32_t>(in_4096ths), in_4096ths / 4096};
}

SNN_INLINE Share<Scalar> kept_by(float decay) {
  return share_of(4096 - rintf(min(max(0.0F, 4096 * decay), 4096.0F)));
}

/// a + b, wrapping around at 32 bits.
template <class N>
SNN_INLINE typename N::Int add(typename N::Int a, typename N::Int b) {
  return N::multiply_add(N::integer(1), a, b);
}

}  // namespace snn::lava
