// lava-dl's neurons with two leaky stages: CUBA, ALIF, and those of its Affine block.
#pragma once

#include "neurons/lava/level.hpp"

namespace snn::lava {

inline constexpr NeuronField current_decay_field = decay_field("current_decay", 0.25);
inline constexpr NeuronField voltage_decay_field = decay_field("voltage_decay", 0.03);
inline constexpr NeuronField voltage_bias_field{"voltage_bias", 0, -1e4, 1e4, Spread::random};

/// U = kept(U) + fix(x);  V = kept(V) + U + bias. With a fixed level it fires if V is above that,
/// and V returns to 0; with an adaptive one it fires from the level on, and is not reset.
template <class Level>
struct TwoStages : Cell {
  using Kernel = TwoStages;
  using Constants = lava::Constants;
  enum : std::uint8_t { current_decay, voltage_decay, voltage_bias, level_parameters };
  static constexpr int neuron_parameters = int{level_parameters} + Level::neuron_parameters;

  static NeuronKeys keys() {
    NeuronKeys all =
        keys_with({current_decay_field, voltage_decay_field, voltage_bias_field}, Level::adaptive);
    all.options.push_back(learn_bias);
    return all;
  }

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    out.neuron_parameters = {decay_of(spec, "current_decay"), decay_of(spec, "voltage_decay"),
                             bias_parameter(spec, "voltage_bias")};
    const Constants c = Constants::make(spec, 100, 0.1, out);
    out.norm_inside = !Level::adaptive;
    describe(out);
    if (context.part == Part::after_norm)
      out.neuron_parameters[current_decay] = {"current_decay", 1};
    if (context.part != Part::before_norm) return c;
    out.neuron_parameters = {out.neuron_parameters[current_decay],
                             {"voltage_decay", 1},
                             {"voltage_bias", 0},
                             {"threshold", 1}};
    out.output = Output::voltage;
    out.latency = 0;
    return Constants::plain(spec.values.at("scale"));
  }

  /// What exporters need. Dynamics::output must be set.
  static void describe(Dynamics& out) {
    using Kind = ChipState::Kind;
    const bool resets = !Level::adaptive && out.fires();
    const State<Scalar> s{};
    out.chip_states = {
        {"current", word_of(s, s.current), Kind::integer, true},
        {"voltage", word_of(s, s.voltage), resets ? Kind::reset_integer : Kind::integer}};
    if constexpr (Level::adaptive) {
      out.net = {"ALIF", NetForm::Bias::current};
    } else {
      out.net = {"CUBA", NetForm::Bias::voltage};
      out.leaky = LeakyForm{};
    }
  }

  template <class N>
  struct Params {
    Share<N> current, voltage;
    typename N::Int bias;
    typename Level::template Params<N> level;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    Params<Scalar> p{kept_by(t[current_decay]), kept_by(t[voltage_decay]),
                     64 * static_cast<std::int32_t>(rintf(c.state_scale / 64 * t[voltage_bias])),
                     Level::prepare(c, t + level_parameters)};
    if (c.direct != 0) p.level.threshold = INT32_MAX;
    return p;
  }

  template <class N>
  struct State : Level::template State<N> {
    typename N::Int current, voltage;
  };

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    s.current = add<N>(p.current.of(s.current), c.fix<N>(in.real));
    s.voltage = add<N>(p.voltage.of(s.voltage), add<N>(s.current, p.bias));
    Level::relax(p.level, s);
    const auto level = Level::level(p.level, s);
    const typename N::Mask spike = Level::adaptive ? s.voltage >= level : s.voltage > level;
    const auto v = c.real<N>(s.voltage);

    Level::fire(c, p.level, s, spike);
    if constexpr (!Level::adaptive) s.voltage = spike ? N::integer(0) : s.voltage;
    return {{spike, v, spike ? v : c.direct * v}, before};
  }

  template <class N>
  struct Adjoint : Level::template Adjoint<N> {
    typename N::Real d_current, d_voltage;
  };

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    constexpr float resets = Level::adaptive ? 0 : 1;
    const auto kept = step.spike ? N::real(1 - resets * c.reset.gate) : N::real(1);
    const auto d_after = p.voltage.real * a.d_voltage;
    // To a gradient that ignores the reset, the voltage that was cleared goes on decaying.
    if constexpr (!Level::adaptive)
      d[voltage_decay] -= step.spike ? a.d_voltage * kept * step.voltage : N::real(0);
    // lava-dl's CUBA tests against a level just above its threshold, and so does the surrogate.
    const auto compare = [&](typename N::Int level, typename N::Real d_spike) {
      return c.compare<N>(step.voltage, c.real<N>(level) + resets * 0.01F * c.per_state, d_output,
                          N::fma(-resets * c.reset.through * step.voltage, d_after, d_spike));
    };
    const auto d_value = Level::template adjoint<N>(c, p.level, step.before, step.spike, a,
                                                    d + level_parameters, compare);
    a.d_voltage = N::fma(kept, d_after, d_value);
    d[voltage_bias] += a.d_voltage;
    a.d_current = N::fma(p.current.real, a.d_current, a.d_voltage);
    d[current_decay] -= a.d_current * c.real<N>(step.before.current);
    d[voltage_decay] -= a.d_voltage * c.real<N>(step.before.voltage);
    return {a.d_current};
  }
};

struct Cuba : TwoStages<FixedLevel> {
  static constexpr std::string_view name = "cuba";
};

struct Alif : TwoStages<AdaptiveLevel> {
  static constexpr std::string_view name = "alif";
};

/// CUBA without a threshold, sending its voltage.
struct Affine : TwoStages<FixedLevel> {
  static constexpr std::string_view name = "affine";
  static constexpr NeuronOption dynamics{"dynamics", NeuronOption::truth, 1};

  static NeuronKeys keys() {
    return {{current_decay_field, voltage_decay_field, voltage_bias_field, scale_field,
             neuron_parameter_learning_rate},
            {dynamics, learn_decays, learn_bias, per_channel}};
  }

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    out.neuron_parameters = {decay_of(spec, "current_decay"),
                             decay_of(spec, "voltage_decay"),
                             bias_parameter(spec, "voltage_bias"),
                             {"threshold", 1}};
    out.output = dynamics.of(spec) != 0 ? Output::voltage : Output::current;
    out.integer = true;
    describe(out);
    return Constants::plain(read_scale(spec, out));
  }
};

}  // namespace snn::lava
