// Integrate-and-fire neurons in floating point.
#pragma once

#include "neurons/cell.hpp"

namespace snn {

inline constexpr NeuronField tau_voltage{"tau_voltage_ms", 20, 0, 1e9, Spread::random};
constexpr NeuronField tau_current(double fallback) {
  return {"tau_current_ms", fallback, 0, 1e9, Spread::random};
}

/// The share that is lost in a step, from a time constant. Without the key or at 0 there is no such
/// stage, and the decay stays `otherwise`.
inline NeuronParameterSpec leak_parameter(const NeuronSpec& spec, const NeuronContext& context,
                                          std::string_view role, const char* key,
                                          double otherwise) {
  if (!spec.values.contains(key) || spec.values.at(key) == 0) {
    return {role, spec.values.contains(key) ? 1 : otherwise};
  }
  return decay_parameter(spec, role, -std::expm1(-context.dt_ms / spec.values.at(key)));
}

/// Each step: i = a i + x;  v = b v + i;  h = c h;  z = [v > threshold + adaptation h];  h += z;
/// and a spike sets v to 0 or takes the threshold from it.
template <bool Adaptive>
struct Integrator : Cell {
  using Kernel = Integrator;
  enum : std::uint8_t {
    current_decay,
    voltage_decay,
    threshold,
    adaptation_decay,
    neuron_parameters
  };

  static constexpr std::array<std::string_view, 2> resets{"zero", "subtract"};
  static constexpr NeuronOption reset{"reset", resets};

  static NeuronKeys keys_with(std::vector<NeuronField> fields) {
    fields.insert(fields.begin(), {"threshold", 1, 1e-6, 1e9, Spread::random});
    fields.insert(fields.end(),
                  {{"surrogate_width", 0.5, 1e-6, 1e9},
                   // Bellec et al.'s dampening. With 1, a recurrent layer's gradient explodes.
                   {"surrogate_scale", Adaptive ? 0.3 : 1, 0, 1e9},
                   neuron_parameter_learning_rate});
    return {
        fields,
        {reset, Surrogate::option(Surrogate::arctan), ResetGradient::option(ResetGradient::detach),
         learn_decays, learn_threshold, per_channel}};
  }

  struct Constants {
    float subtract;  // 1 or 0.
    float adaptation;
    Surrogate surrogate;
    ResetGradient reset;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    const double theta = spec.values.at("threshold");
    out.neuron_parameters = {
        leak_parameter(spec, context, "current_decay", "tau_current_ms", 1),
        leak_parameter(spec, context, "voltage_decay", "tau_voltage_ms", 0),
        threshold_parameter(spec, theta, theta / 100),
        leak_parameter(spec, context, "adaptation_decay", "tau_adaptation_ms", 1)};
    out.threshold_input = theta;
    out.adaptive = Adaptive;
    if (Adaptive)
      out.inhibition =
          spec.values.at("adaptation") * spec.values.at("tau_adaptation_ms") / context.dt_ms;
    if (!Adaptive) out.leaky = LeakyForm{.reset = reset.of(spec) != 0 ? "subtract" : "value"};
    return {static_cast<float>(reset.of(spec)),
            Adaptive ? static_cast<float>(spec.values.at("adaptation")) : 0,
            Surrogate::make(spec, spec.values.at("surrogate_width") * theta,
                            spec.values.at("surrogate_scale") / theta),
            ResetGradient::make(spec)};
  }

  template <class N>
  struct Params {
    typename N::Real current_keep, voltage_keep, threshold, adaptation_keep;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    return {1 - t[current_decay], 1 - t[voltage_decay], t[threshold], 1 - t[adaptation_decay]};
  }

  template <class N>
  struct State {
    typename N::Real current, voltage, adaptation;
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
    typename N::Real margin;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    s.current = N::fma(p.current_keep, s.current, in.real);
    const auto v = N::fma(p.voltage_keep, s.voltage, s.current);
    const auto h = p.adaptation_keep * s.adaptation;
    const auto margin = v - (Adaptive ? N::fma(c.adaptation, h, p.threshold) : p.threshold);
    const typename N::Mask spike = margin > 0.0F;
    s.voltage = spike ? c.subtract * (v - p.threshold) : v;
    if constexpr (Adaptive) s.adaptation = spike ? h + 1.0F : h;
    return {{spike, v}, before, margin};
  }

  template <class N>
  using Adjoint = State<N>;

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto d_after = p.voltage_keep * a.voltage;
    // From the margin where it can be, so that a scan need not keep the voltage in a register too.
    const auto jump = Adaptive ? c.subtract * (step.voltage - p.threshold) - step.voltage
                               : N::fma(c.subtract - 1, step.margin, -p.threshold);
    auto d_spike = N::fma(c.reset.through * jump, d_after, d_output);
    if constexpr (Adaptive) {
      a.adaptation *= p.adaptation_keep;
      d_spike += a.adaptation;
    }
    const auto d_margin = d_spike * c.surrogate.template at<N>(step.margin);
    if constexpr (Adaptive) {
      a.adaptation -= c.adaptation * d_margin;
      d[adaptation_decay] -= a.adaptation * step.before.adaptation;
    }
    const auto d_reset = step.spike ? c.reset.gate * d_after : N::real(0);
    d[threshold] -= N::fma(c.subtract, d_reset, d_margin);
    a.voltage = N::fma(c.subtract - 1, d_reset, d_after + d_margin);
    a.current = N::fma(p.current_keep, a.current, a.voltage);
    d[current_decay] -= a.current * step.before.current;
    d[voltage_decay] -= a.voltage * step.before.voltage;
    return {a.current};
  }

  template <class N>
  SNN_INLINE static typename N::Real voltage_adjoint(const Params<N>& /*p*/, const Step<N>& step,
                                                     typename N::Real d_voltage, Adjoint<N>& a,
                                                     typename N::Real* d) {
    d[current_decay] -= d_voltage * step.before.current;
    d[voltage_decay] -= d_voltage * step.before.voltage;
    a.voltage += d_voltage;
    a.current += d_voltage;
    return d_voltage;
  }
};

struct If : Integrator<false> {
  static constexpr std::string_view name = "if";
  static NeuronKeys keys() { return keys_with({}); }
};

struct Lif : Integrator<false> {
  static constexpr std::string_view name = "lif";
  static NeuronKeys keys() { return keys_with({tau_voltage}); }
};

struct CubaLif : Integrator<false> {
  static constexpr std::string_view name = "cuba_lif";
  static NeuronKeys keys() { return keys_with({tau_voltage, tau_current(5)}); }
};

struct AdaptiveLif : Integrator<true> {
  static constexpr std::string_view name = "adaptive_lif";
  static NeuronKeys keys() {
    return keys_with({tau_voltage,
                      tau_current(0),
                      {"tau_adaptation_ms", 200, 0, 1e9, Spread::random},
                      {"adaptation", 0.2, 0, 1e9}});
  }
};

}  // namespace snn
