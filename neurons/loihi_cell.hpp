#pragma once

#include "neurons/cell.hpp"
#include "neurons/loihi.hpp"

namespace snn {

/// Loihi's neuron where its gradient is not a linear filter: with the reset, or in a recurrent
/// layer.
struct LoihiCell : Cell {
  static constexpr std::string_view name = Loihi::name;
  static constexpr int neuron_parameters = 0;
  using Constants = Loihi::Constants;

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    return Loihi::derive(spec, context, out);
  }

  template <class N>
  struct Params {
    typename N::Real unused;
  };
  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* /*t*/) {
    return {};
  }

  template <class N>
  using State = Loihi::State<N>;

  template <class N>
  struct Step : Firing<N> {
    typename N::Real reached;  // On a spike the recorded voltage is only a mark.
    typename N::Mask held;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& /*p*/, State<N>& s,
                                 const Currents<N>& in) {
    const typename N::Mask held = s.resting > 0;
    const auto voltage = Loihi::charge<N, true>(c, s, N::truncate(in.real));
    const Response<N> out = Loihi::fire<N, true>(c, s, voltage);
    return {{out.spike, out.voltage}, N::to_real(voltage), held};
  }

  template <class N>
  using Adjoint = Loihi::Adjoint<N>;

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& /*p*/,
                                        const Step<N>& step, typename N::Real d_output,
                                        Adjoint<N>& a, typename N::Real* /*d*/) {
    const auto d_after = c.real_voltage_keep * a.voltage;
    const auto d_spike = N::fma(-c.reset.through * step.reached, d_after, d_output);
    const auto slope = Loihi::slope<N>(c, c.reset.gate != 0 ? step.reached : step.voltage);
    const auto open = N::real(1 - c.reset.gate);
    a.voltage = N::fma(step.spike ? open : N::real(1), d_after, slope * d_spike);
    a.voltage *= step.held ? open : N::real(1);
    a.current = N::fma(c.real_current_keep, a.current, a.voltage);
    return {c.real_gain * a.current};
  }
};

}  // namespace snn
