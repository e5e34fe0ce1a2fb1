#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "core/number.hpp"
#include "core/spec.hpp"
#include "neurons/response.hpp"

namespace snn {

/// Loihi's integer neuron. With m(d, y) = trunc(y (4096 - d) / 4096), from step 1 on:
///   i = m(current_decay, i) + 2^(6 + weight_exponent) trunc(input);  v = m(voltage_decay, v) + i.
/// It fires if v > 64 threshold and it is not refractory; firing or being refractory clears v.
struct Loihi {
  static constexpr std::string_view name = "loihi";
  static constexpr std::string_view slayer_name = "LOIHI";
  static NeuronKeys keys() {
    return {{{"threshold", 80, 1, 131071, {}, true, "vThMant"},
             {"voltage_decay", 128, 0, 4096, {}, true, "vDecay"},
             {"current_decay", 1024, 0, 4096, {}, true, "iDecay"},
             {"refractory_steps", 1, 1, 64, {}, true, "refDelay"},
             {"weight_exponent", 0, -6, 7, {}, true, "wgtExp"},
             slayer_width,
             slayer_scale},
            {Surrogate::option(), ResetGradient::option()}};
  }
  static constexpr bool lagged = false;
  static constexpr bool integer = true;
  static constexpr bool constant_adjoint = true;

  struct Constants {
    std::int32_t current_keep, voltage_keep, gain, threshold, refractory, spike_mark;
    float real_current_keep, real_voltage_keep, real_gain, real_threshold;
    Surrogate surrogate;
    ResetGradient reset;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    const auto whole = [&](const char* key) { return static_cast<int>(spec.values.at(key)); };
    Constants c{};
    c.current_keep = 4096 - whole("current_decay");
    c.voltage_keep = 4096 - whole("voltage_decay");
    c.gain = 1 << (6 + whole("weight_exponent"));
    c.threshold = 64 * whole("threshold");
    c.refractory = whole("refractory_steps") - 1;
    c.spike_mark = whole("voltage_decay");
    c.real_current_keep = static_cast<float>(c.current_keep) / 4096;
    c.real_voltage_keep = static_cast<float>(c.voltage_keep) / 4096;
    c.real_gain = static_cast<float>(c.gain);

    // The PSP kernel is half the response to the smallest weight, 2. Where a decay of 0 keeps it
    // from reaching 0, it ends with the sample.
    const bool endless = c.current_keep == 4096 || c.voltage_keep == 4096;
    std::int64_t current = std::int64_t{2} * c.gain;
    std::int64_t voltage = current;
    out.psp = {c.real_gain};
    while (voltage > 0 && (!endless || std::ssize(out.psp) < context.steps)) {
      current = current * c.current_keep / 4096;
      voltage = voltage * c.voltage_keep / 4096 + current;
      out.psp.push_back(static_cast<float>(voltage) / 2);
    }
    const double peak = *std::max_element(out.psp.begin(), out.psp.end());
    c.real_threshold = static_cast<float>(c.threshold);
    c.surrogate = slayer_surrogate(spec, c.threshold, context.dt_ms / peak);
    c.reset = ResetGradient::make(spec);
    out.cell = context.recurrent || c.reset.gate != 0;
    out.quantizer = Quantizer::chip();
    out.truncates = true;
    out.latency = whole_steps(1.0, context.dt_ms);
    out.threshold_input = static_cast<double>(c.threshold) / peak;
    out.unit_weight = out.pool_weight();
    out.dense_weight_scale = out.conv_weight_scale = 100;
    out.learning_rate = 0.01;
    describe(c, out);
    return c;
  }

  /// What exporters and pictures need.
  static void describe(const Constants& c, Dynamics& out) {
    out.fixed_threshold = c.threshold;
    out.integer = true;
    out.voltage_step = 1;
    out.marks_spikes = out.loses_first_step = true;
    out.leaky = LeakyForm{.current_decay = 1 - c.current_keep / 4096.0,
                          .voltage_decay = 1 - c.voltage_keep / 4096.0,
                          .input_factor = static_cast<double>(c.gain),
                          .refractory = c.refractory > 0};
    out.net = {.type = "CUBA", .bias = NetForm::Bias::voltage, .slayer = true};
    const State<Scalar> s{};
    out.chip_states = {{.name = "current", .word = word_of(s, s.current), .before_norm = true},
                       {.name = "voltage", .word = word_of(s, s.voltage), .peak = peak_voltage}};
  }

  /// charge() without wrapping, from the voltage of the step before and the current of this one.
  static std::int64_t peak_voltage(const Dynamics& dynamics, const std::int32_t* before,
                                   const std::int32_t* after, std::int64_t pitch) {
    Constants c{};
    std::memcpy(&c, dynamics.constants.data(), sizeof(c));
    const State<Scalar> s{};
    if (before[word_of(s, s.resting) * pitch] > 0) return 0;
    return std::int64_t{before[word_of(s, s.voltage) * pitch]} * c.voltage_keep / 4096 +
           after[word_of(s, s.current) * pitch];
  }

  template <class N>
  struct State {
    typename N::Int current, voltage;
    typename N::Int resting;  // Refractory steps left.
    typename N::Int gain;     // 0 at rest, so that the input of step 0 is lost, as on the chip.
  };

  /// Returns the voltage before the reset.
  template <class N, bool Refractory>
  SNN_INLINE static typename N::Int charge(const Constants& c, State<N>& s, typename N::Int input) {
    s.current = N::multiply_add(s.gain, input, N::decay(s.current, c.current_keep));
    s.gain = N::integer(c.gain);
    const auto charged =
        N::multiply_add(N::integer(1), s.current, N::decay(s.voltage, c.voltage_keep));
    return Refractory ? (s.resting > 0 ? N::integer(0) : charged) : charged;
  }

  template <class N, bool Refractory>
  SNN_INLINE static Response<N> fire(const Constants& c, State<N>& s, typename N::Int voltage) {
    const auto zero = N::integer(0);
    const typename N::Mask spike = voltage > c.threshold;
    s.voltage = spike ? zero : voltage;
    if constexpr (Refractory)
      s.resting = spike ? N::integer(c.refractory) : (s.resting > 0 ? s.resting - 1 : zero);
    // The chip's probes show the decay constant on a step that fires, and so does SLAYER.
    return {spike, N::to_real(spike ? N::integer(c.spike_mark) : voltage)};
  }

  template <class N, bool Refractory = true>
  SNN_INLINE static Response<N> step(const Constants& c, State<N>& s, const Drive<N>& in) {
    return fire<N, Refractory>(c, s, charge<N, Refractory>(c, s, in.whole_current));
  }

  template <class N>
  SNN_INLINE static typename N::Real slope(const Constants& c, typename N::Real voltage) {
    return c.surrogate.at<N>(voltage - c.real_threshold);
  }

  template <class N>
  struct Adjoint {
    typename N::Real voltage, current;
  };

  template <class N>
  SNN_INLINE static typename N::Real d_voltage(const Constants& /*c*/, Adjoint<N>& /*a*/,
                                               typename N::Real slope, typename N::Real d_spike) {
    return slope * d_spike;
  }

  /// The two leaky stages run backwards in time, without rounding or reset.
  template <class N>
  SNN_INLINE static typename N::Real adjoint(const Constants& c, Adjoint<N>& a,
                                             typename N::Real d_voltage) {
    a.voltage = N::fma(c.real_voltage_keep, a.voltage, d_voltage);
    a.current = N::fma(c.real_current_keep, a.current, a.voltage);
    return c.real_gain * a.current;
  }

  struct Simple;
};

/// Without a refractory period and with SLAYER's surrogate, which is the usual case.
struct Loihi::Simple : Loihi {
  using General = Loihi;

  static bool applies(const Constants& c) {
    return c.refractory == 0 && c.surrogate.is_exponential();
  }
  /// The factor on the result of adjoint().
  SNN_INLINE static float& adjoint_gain(Constants& c) { return c.real_gain; }

  template <class N>
  SNN_INLINE static typename N::Real slope(const Constants& c, typename N::Real voltage) {
    return c.surrogate.exponential_at<N>(voltage - c.real_threshold);
  }

  template <class N>
  SNN_INLINE static Response<N> step(const Constants& c, State<N>& s, const Drive<N>& in) {
    return Loihi::step<N, false>(c, s, in);
  }

  /// step(), with the reset put off until the next step or settle(). The decay then need not wait
  /// for the comparison.
  SNN_INLINE static Response<Scalar> unsettled_step(const Constants& c, State<Scalar>& s,
                                                    const Drive<Scalar>& in) {
    s.current =
        Scalar::decay(s.current, c.current_keep, Scalar::multiply_add(s.gain, in.whole_current, 0));
    s.gain = c.gain;
    const Scalar::Int kept = Scalar::decay(s.voltage, c.voltage_keep, s.current);
    s.voltage = s.voltage > c.threshold ? s.current : kept;
    const bool spike = s.voltage > c.threshold;
    return {spike, Scalar::to_real(spike ? c.spike_mark : s.voltage)};
  }
  SNN_INLINE static void settle(const Constants& c, State<Scalar>& s) {
    if (s.voltage > c.threshold) s.voltage = 0;
  }
};

}  // namespace snn
