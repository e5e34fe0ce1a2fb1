// lava-dl's resonate-and-fire neurons: a complex state that turns and shrinks at every step.
#pragma once

#include <algorithm>
#include <numbers>

#include "neurons/lava/level.hpp"

namespace snn::lava {

/// R + iI = (a + ib) (R + iI) + fix(x), each product rounded by itself. Izhikevich's fires if I
/// reaches the level, and with a fixed level is reset to just under that; the other fires if R has
/// reached the level when I turns from negative.
template <class Level, bool Izhikevich>
struct Resonator : Cell {
  using Constants = lava::Constants;
  static constexpr int currents = 2;
  static constexpr bool resets = Izhikevich && !Level::adaptive;
  enum : std::uint8_t { cosine, sine, level_parameters };
  static constexpr int neuron_parameters = int{level_parameters} + Level::neuron_parameters;

  static NeuronKeys keys() {
    NeuronKeys all = keys_with(
        {{"period", 10, 4, 1e6, Spread::logarithmic}, decay_field("decay", 0.05)}, Level::adaptive);
    // lava-dl's defaults leave adrf a gradient of about 1e-6. These give it the surrogate of rf.
    if constexpr (Level::adaptive && !Izhikevich) {
      std::ranges::find(all.fields, tau_grad.key, &NeuronField::key)->fallback = 0.005;
      std::ranges::find(all.fields, scale_grad.key, &NeuronField::key)->fallback = 100;
    }
    return all;
  }

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    const double angle = 2 * std::numbers::pi / spec.values.at("period");
    const double keep = 1 - spec.values.at("decay");
    out.neuron_parameters = {decay_parameter(spec, "cos_decay", keep * std::cos(angle)),
                             decay_parameter(spec, "sin_decay", keep * std::sin(angle))};
    out.net.type = Level::adaptive ? (Izhikevich ? "ADRF_IZHIKEVICH" : "ADRF_PHASE")
                                   : (Izhikevich ? "RF_IZHIKEVICH" : "RF_PHASE");
    const State<Scalar> s{};
    out.chip_states = {{"real", word_of(s, s.real)},
                       {"imaginary", word_of(s, s.imag),
                        resets ? ChipState::Kind::reset_integer : ChipState::Kind::integer}};
    const bool phase = !Izhikevich && !Level::adaptive;
    return Constants::make(spec, phase ? 0.5 : 100, phase ? 10 : 0.1, out);
  }

  template <class N>
  struct Params {
    Share<N> a, b;
    typename Level::template Params<N> level;
  };

  /// The pair is cut to a length of 4095 4096ths, so that the state cannot grow.
  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    const float length = sqrtf(t[cosine] * t[cosine] + t[sine] * t[sine]);
    const float factor = 4096 * length > 4095 ? 4095 / length : 4096;
    return {share_of(rintf(max(0.0F, factor * t[cosine]))),
            share_of(rintf(max(1.0F, factor * t[sine]))), Level::prepare(c, t + level_parameters)};
  }

  template <class N>
  struct State : Level::template State<N> {
    typename N::Int real, imag;
  };

  template <class N>
  struct Step : Firing<N> {
    typename N::Real real, imag;
    State<N> before;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    const typename N::Mask was_negative = s.imag < 0;
    const auto real =
        add<N>(N::multiply_add(N::integer(-1), p.b.of(s.imag), p.a.of(s.real)), c.fix<N>(in.real));
    s.imag = add<N>(add<N>(p.b.of(s.real), p.a.of(s.imag)), c.fix<N>(in.imag));
    s.real = real;
    Level::relax(p.level, s);
    const auto level = Level::level(p.level, s);
    const typename N::Mask spike =
        Izhikevich ? s.imag >= level : (s.real >= level && s.imag >= 0 && was_negative);
    const auto y = c.real<N>(Izhikevich ? s.imag : s.real);
    const Step<N> result{
        {spike, y, spike ? y : N::real(0)}, c.real<N>(s.real), c.real<N>(s.imag), before};
    Level::fire(c, p.level, s, spike);
    if constexpr (resets) {
      s.real = spike ? N::integer(0) : s.real;
      s.imag = spike ? level - 1 : s.imag;
    }
    return result;
  }

  template <class N>
  struct Adjoint : Level::template Adjoint<N> {
    typename N::Real d_real, d_imag;
  };

  /// lava-dl's surrogate for a spike at phase 0, of one part of the gradient. Adds to `d_imag`, and
  /// returns the gradient of the real part.
  template <class N>
  SNN_INLINE static typename N::Real at_phase(const Constants& c, typename N::Real margin,
                                              typename N::Real imag, bool graded,
                                              typename N::Real d_spike, typename N::Real& d_imag) {
    const auto sign = [](typename N::Real x) {
      return x > 0.0F ? N::real(1) : (x < 0.0F ? N::real(-1) : N::real(0));
    };
    const float per_two_tau = 1 / c.two_tau;
    const auto falloff = c.surrogate.falloff<N>(margin);
    const auto near = graded ? (margin > 0.0F ? N::real(1) : falloff) : per_two_tau * falloff;
    const auto common = d_spike * c.surrogate.at<N>(imag);
    d_imag -= common * per_two_tau * sign(imag) * (1.0F + sign(margin) * (1.0F - near * c.two_tau));
    return common * near;
  }

  /// Adds to the gradients of a and b, for a state that they turn into one with the gradient `to`.
  template <class N>
  SNN_INLINE static void turn_adjoint(typename N::Real real, typename N::Real imag,
                                      const Adjoint<N>& to, typename N::Real* d) {
    d[cosine] += to.d_real * real + to.d_imag * imag;
    d[sine] += to.d_imag * real - to.d_real * imag;
  }

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto cut = resets ? (step.spike ? N::real(c.reset.gate) : N::real(0)) : N::real(0);
    const auto imag_jump = c.real<N>(p.level.threshold) - c.per_state - step.imag;  // If it resets.
    if constexpr (resets) {
      // To a gradient that ignores the reset, the state that was cleared goes on turning.
      const auto ignored = step.spike ? N::real(1 - c.reset.gate) : N::real(0);
      turn_adjoint<N>(ignored * step.real, -ignored * imag_jump, a, d);
    }
    const auto d_real = N::fma(p.a.real, a.d_real, p.b.real * a.d_imag);
    const auto d_imag = N::fma(p.a.real, a.d_imag, -p.b.real * a.d_real);
    d[level_parameters] += cut * d_imag;
    a.d_real = d_real - cut * d_real;
    a.d_imag = d_imag - cut * d_imag;

    const auto compare = [&](typename N::Int fixed_level, typename N::Real d_spike) -> Compared<N> {
      const auto level = c.real<N>(fixed_level);
      if constexpr (resets) d_spike += c.reset.through * (imag_jump * d_imag - step.real * d_real);
      if constexpr (Izhikevich) return c.compare<N>(step.imag, level, d_output, d_spike);
      const auto margin = step.real - level;
      auto d_value = at_phase<N>(c, margin, step.imag, c.graded != 0, d_output, a.d_imag);
      if constexpr (Level::adaptive)
        d_value += at_phase<N>(c, margin, step.imag, false, d_spike, a.d_imag);
      return {d_value, -d_value};
    };
    const auto d_value = Level::template adjoint<N>(c, p.level, step.before, step.spike, a,
                                                    d + level_parameters, compare);
    (Izhikevich ? a.d_imag : a.d_real) += d_value;
    turn_adjoint<N>(c.real<N>(step.before.real), c.real<N>(step.before.imag), a, d);
    return {a.d_real, a.d_imag};
  }
};

struct Rf : Resonator<FixedLevel, false> {
  static constexpr std::string_view name = "rf";
};

struct RfIzhikevich : Resonator<FixedLevel, true> {
  static constexpr std::string_view name = "rf_iz";
};

struct Adrf : Resonator<AdaptiveLevel, false> {
  static constexpr std::string_view name = "adrf";
};

struct AdrfIzhikevich : Resonator<AdaptiveLevel, true> {
  static constexpr std::string_view name = "adrf_iz";
};

}  // namespace snn::lava
