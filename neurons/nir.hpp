#pragma once

#include "core/exchange_names.hpp"
#include "neurons/cell.hpp"

namespace snn {

/// One step of any neuron node of NIR: i = a i + gain x;  v = b v + i + bias;  z = [v > threshold].
/// It sends z, or v if it does not fire.
struct Nir : Cell {
  static constexpr std::string_view name = "nir";
  enum : std::uint8_t {
    current_decay,
    voltage_decay,
    gain,
    bias,
    threshold,
    reset_voltage,
    neuron_parameters
  };

  static constexpr NeuronOption fires{"fires", NeuronOption::truth, 1};
  static constexpr NeuronOption reset{"reset", reset_names};

  static NeuronKeys keys() {
    const auto any = [](std::string_view key, double fallback) {
      return NeuronField{key, fallback, -1e30, 1e30, Spread::random};
    };
    return {{{"current_decay", 1, 0, 1, Spread::random},
             {"voltage_decay", 0.05, 0, 1, Spread::random},
             any("input_factor", 1),
             any("voltage_bias", 0),
             any("threshold", 1),
             any("reset_voltage", 0),
             {"surrogate_width", 0.5, 1e-6, 1e9},
             {"surrogate_scale", 1, 0, 1e9},
             neuron_parameter_learning_rate},
            {fires, reset, Surrogate::option(Surrogate::arctan),
             ResetGradient::option(ResetGradient::detach), learn_decays, learn_threshold,
             learn_bias, per_channel, per_neuron}};
  }

  struct Constants {
    // Each 1 or 0. `repeat` takes the threshold from a voltage that begins a step above it, as
    // snnTorch does. With `delayed` that is the only reset.
    float firing, subtract, repeat, delayed;
    Surrogate surrogate;
    ResetGradient reset;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    const auto value = [&](const char* key) { return spec.values.at(key); };
    const auto fixed = [&](const char* key) {
      return NeuronParameterSpec{key, value(key), false, -1e30F, 1e30F};
    };
    const bool firing = fires.of(spec) != 0;
    out.neuron_parameters = {decay_parameter(spec, "current_decay", value("current_decay")),
                             decay_parameter(spec, "voltage_decay", value("voltage_decay")),
                             fixed("input_factor"),
                             bias_parameter(spec, "voltage_bias"),
                             threshold_parameter(spec, value("threshold"), -1e9),
                             fixed("reset_voltage")};
    out.neuron_parameters[threshold].learned &= firing;
    out.output = firing ? Output::spikes : Output::voltage;
    const double unit = value("threshold") != 0 ? std::abs(value("threshold")) : 1;
    if (firing && value("input_factor") > 0) out.threshold_input = unit / value("input_factor");
    const std::string_view kind = reset_names.at(reset.of(spec));
    out.leaky = LeakyForm{.reset = kind};
    return {firing ? 1.0F : 0,
            kind != "value" ? 1.0F : 0,
            kind == "snntorch" || kind == "delayed" ? 1.0F : 0,
            kind == "delayed" ? 1.0F : 0,
            Surrogate::make(spec, value("surrogate_width") * unit, value("surrogate_scale") / unit),
            ResetGradient::make(spec)};
  }

  template <class N>
  struct Params {
    typename N::Real current_keep, voltage_keep, gain, bias, threshold, reset_voltage;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    return {1 - t[current_decay], 1 - t[voltage_decay], t[gain], t[bias],
            t[threshold],         t[reset_voltage]};
  }

  template <class N>
  struct State {
    typename N::Real current, voltage;
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
    typename N::Real early;  // 1 where the gradient sees the threshold taken before the test.
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    s.current = N::fma(p.current_keep, s.current, p.gain * in.real);
    const auto early = s.voltage > p.threshold ? N::real(c.firing * c.repeat) : N::real(0);
    const auto v = (N::fma(p.voltage_keep, s.voltage, s.current) + p.bias) - early * p.threshold;
    const typename N::Mask spike = c.firing * (v - p.threshold) > 0.0F;
    const auto cleared = c.subtract != 0 ? v - p.threshold : p.reset_voltage;
    s.voltage = c.delayed != 0 ? v : (spike ? cleared : v) + early * p.threshold;
    return {{spike, v, v}, before, (c.delayed != 0 ? c.reset.gate : 1) * early};
  }

  template <class N>
  using Adjoint = State<N>;

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto d_after = p.voltage_keep * a.voltage;
    // A delayed reset reaches the next voltage without passing the leak.
    const auto d_cleared = c.delayed != 0 ? a.voltage : d_after;
    const auto jump = c.subtract != 0 ? -p.threshold : p.reset_voltage - step.voltage;
    const auto d_spike = c.firing * N::fma(c.reset.through * jump, d_cleared, d_output);
    const auto d_margin = d_spike * c.surrogate.template at<N>(step.voltage - p.threshold);
    const auto d_reset = step.spike ? c.reset.gate * d_cleared : N::real(0);
    a.voltage = N::fma(c.subtract - 1, d_reset, N::fma(1 - c.firing, d_output, d_after + d_margin));
    // A delayed reset is the work of the step after the spike.
    d[threshold] -= c.delayed != 0
                        ? N::fma(step.early, a.voltage, d_margin)
                        : N::fma(c.subtract, d_reset, N::fma(step.early, d_margin, d_margin));
    d[bias] += a.voltage;
    a.current = N::fma(p.current_keep, a.current, a.voltage);
    d[current_decay] -= a.current * step.before.current;
    d[voltage_decay] -= a.voltage * step.before.voltage;
    return {p.gain * a.current};
  }

  template <class N>
  SNN_INLINE static typename N::Real voltage_adjoint(const Params<N>& p, const Step<N>& step,
                                                     typename N::Real d_voltage, Adjoint<N>& a,
                                                     typename N::Real* d) {
    d[current_decay] -= d_voltage * step.before.current;
    d[voltage_decay] -= d_voltage * step.before.voltage;
    d[threshold] -= step.early * d_voltage;
    d[bias] += d_voltage;
    a.voltage += d_voltage;
    a.current += d_voltage;
    return p.gain * d_voltage;
  }
};

}  // namespace snn
