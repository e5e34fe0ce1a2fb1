#pragma once

#include <numbers>

#include "neurons/spike_counts.hpp"

namespace snn {

/// The neuron of SynSense's Xylo, with one current. All sums saturate at 16 bits:
/// i = i + (x << weight_shift);  i = i - leak(i);  v = v + ((i - leak(v)) + bias);
/// n = clamp(floor(v / threshold), 0, 31 or 1);  v = v - n threshold.
struct Xylo : Cell {
  static constexpr std::string_view name = "xylo";
  static constexpr bool recurs = false;  // The fused kernels take binary spikes only.
  static constexpr int max_hidden_spikes = 31;
  static constexpr int max_dash = 15;
  enum : std::uint8_t { dash_syn, dash_mem, voltage_bias, threshold, neuron_parameters };

  static constexpr NeuronOption output{"output"};

  static NeuronKeys keys() {
    return CountGradient::keys_with({{{"dash_syn", 1, 1, max_dash, Spread::random},
                                      {"dash_mem", 3, 1, max_dash, Spread::random},
                                      {"voltage_bias", 0, -max_int16, max_int16, Spread::random},
                                      {"weight_shift", 0, 0, 7, {}, true}},
                                     {output, learn_decays, learn_bias, per_channel}},
                                    {"threshold", 512, 1, max_int16, Spread::random});
  }

  struct Constants {
    std::int32_t weight_factor;  // 2^weight_shift.
    std::int32_t max_spikes;
    CountGradient gradient;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    const auto dash = [&](const char* key) {
      const bool learned = learn_decays.of(spec) != 0;
      // A step of 1 doubles a time constant, and hardly changes a weight.
      return NeuronParameterSpec{.role = key,
                                 .value = spec.values.at(key),
                                 .learned = learned,
                                 .lowest = 1,
                                 .highest = max_dash,
                                 .bounds = learned ? Bounds::range : Bounds::given,
                                 .rate_factor = 1.0F / 32};
    };
    out.neuron_parameters = {dash("dash_syn"),
                             dash("dash_mem"),
                             {"voltage_bias", spec.values.at("voltage_bias"),
                              learn_bias.of(spec) != 0, -max_int16, max_int16}};
    const bool hidden = output.of(spec) == 0;
    out.latency = hidden ? 1 : 0;
    const std::int32_t factor = 1 << static_cast<int>(spec.values.at("weight_shift"));
    const std::int32_t max_spikes = hidden ? max_hidden_spikes : 1;
    const double kept = 1 - std::exp2(-std::rint(spec.values.at("dash_syn")));
    return {factor, max_spikes,
            CountGradient::make(spec, static_cast<float>(max_spikes), factor * kept, out)};
  }

  /// A decay by a shift of `dash` bits, which loses about `share` of a state.
  template <class N>
  struct Leak {
    typename N::Int dash;
    typename N::Real share;

    /// A state other than 0 loses at least 1. The shift of a negative one already does.
    [[nodiscard]] SNN_INLINE typename N::Int of(typename N::Int y) const {
      return y > 0 ? max(y >> dash, N::integer(1)) : y >> dash;
    }
  };

  SNN_INLINE static Leak<Scalar> leak_of(float dash) {
    const auto bits = static_cast<std::int32_t>(rintf(clamped(dash, 1.0F, float{max_dash})));
    return {bits, 1.0F / static_cast<float>(1 << bits)};
  }

  template <class N>
  struct Params {
    Leak<N> current, voltage;
    typename N::Int bias;
    CountThreshold<N> threshold;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    const float bias = clamped(t[voltage_bias], -float{max_int16}, float{max_int16});
    return {leak_of(t[dash_syn]), leak_of(t[dash_mem]), static_cast<std::int32_t>(rintf(bias)),
            CountThreshold<Scalar>::of(t[threshold])};
  }

  template <class N>
  struct State {
    typename N::Int current, voltage;
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> leaking;  // The two states as their leaks found them.
  };

  template <class N>
  SNN_INLINE static typename N::Int saturated(typename N::Int y) {
    return clamped(y, N::integer(-max_int16 - 1), N::integer(max_int16));
  }

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    // A larger input saturates any current too, and would overflow.
    const auto x = N::truncate(clamped(in.real, N::real(-65536.0F), N::real(65536.0F)));
    const State<N> leaking{saturated<N>(s.current + x * c.weight_factor), s.voltage};
    s.current = leaking.current - p.current.of(leaking.current);
    const auto change = saturated<N>(saturated<N>(s.current - p.voltage.of(s.voltage)) + p.bias);
    const auto v = saturated<N>(s.voltage + change);
    const auto count = min(p.threshold.times_in(v), N::integer(c.max_spikes));
    s.voltage = v - count * p.threshold.whole;
    return {{count > 0, N::to_real(v), N::to_real(count)}, leaking};
  }

  /// Of the states after a step.
  template <class N>
  struct Adjoint {
    typename N::Real current, voltage;
  };

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    constexpr float ln2 = std::numbers::ln2_v<float>;
    const auto d_voltage =
        c.gradient.template backward<N>(p.threshold, step, d_output, a.voltage, d[threshold]);
    const auto d_current = a.current + d_voltage;
    d[voltage_bias] += d_voltage;
    d[dash_mem] += ln2 * p.voltage.share * N::to_real(step.leaking.voltage) * d_voltage;
    d[dash_syn] += ln2 * p.current.share * N::to_real(step.leaking.current) * d_current;
    a.voltage = (1.0F - p.voltage.share) * d_voltage;
    a.current = (1.0F - p.current.share) * d_current;
    return {static_cast<float>(c.weight_factor) * a.current};
  }
};

}  // namespace snn
