#pragma once

#include "neurons/lif.hpp"

namespace snn {

/// A leaky integrator that sends its voltage and never fires: i = a i + x;  v = b v + i. With
/// decay_input, v = b v + (1 - b) i.
struct Readout : Cell {
  static constexpr std::string_view name = "readout";
  static constexpr bool recurs = false;
  enum : std::uint8_t { current_decay, voltage_decay, neuron_parameters };

  static constexpr NeuronOption decay_input{"decay_input"};

  static NeuronKeys keys() {
    return {{tau_voltage, tau_current(0), neuron_parameter_learning_rate},
            {learn_decays, per_channel, decay_input}};
  }

  struct Constants {
    float decays_input = 0;  // 1 or 0.
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    out.neuron_parameters = {leak_parameter(spec, context, "current_decay", "tau_current_ms", 1),
                             leak_parameter(spec, context, "voltage_decay", "tau_voltage_ms", 0)};
    out.output = Output::voltage;
    out.leaky = LeakyForm{.decays_input = decay_input.of(spec) != 0};
    return {static_cast<float>(decay_input.of(spec))};
  }

  template <class N>
  struct Params {
    typename N::Real current_keep, voltage_keep, gain;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    return {1 - t[current_decay], 1 - t[voltage_decay], c.decays_input != 0 ? t[voltage_decay] : 1};
  }

  template <class N>
  struct State {
    typename N::Real current, voltage;
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
    typename N::Real current;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& /*c*/, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    s.current = N::fma(p.current_keep, s.current, in.real);
    s.voltage = N::fma(p.voltage_keep, s.voltage, p.gain * s.current);
    return {{typename N::Mask{}, s.voltage, s.voltage}, before, s.current};
  }

  template <class N>
  using Adjoint = State<N>;

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    a.voltage = N::fma(p.voltage_keep, a.voltage, d_output);
    a.current = N::fma(p.current_keep, a.current, p.gain * a.voltage);
    d[current_decay] -= a.current * step.before.current;
    d[voltage_decay] += a.voltage * N::fma(c.decays_input, step.current, -step.before.voltage);
    return {a.current};
  }
};

/// No neurons: the layer sends its weighted input.
struct NoNeuron : Readout {
  using Kernel = Readout;
  static constexpr std::string_view name = "none";

  static NeuronKeys keys() { return {}; }

  static Constants derive(const NeuronSpec& /*spec*/, const NeuronContext& /*context*/,
                          Dynamics& out) {
    out.output = Output::current;
    out.leaky = LeakyForm{};
    return {};
  }
};

}  // namespace snn
