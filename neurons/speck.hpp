#pragma once

#include "neurons/spike_counts.hpp"

namespace snn {

/// The neuron of SynSense's Speck as Sinabs steps it, on the chip's integers:
/// v = v + x;  n = max(floor(v / threshold), 0);  v = max(v - n threshold, -threshold).
struct Speck : Cell {
  static constexpr std::string_view name = "speck";
  static constexpr bool recurs = false;
  /// Keeps the voltage where CountThreshold divides exactly.
  static constexpr float max_input = 1 << 20;
  enum : std::uint8_t { threshold, neuron_parameters };

  /// A core has one threshold.
  static NeuronKeys keys() {
    return CountGradient::keys_with({}, {"threshold", 256, 1, max_int16});
  }

  using Constants = CountGradient;

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    return CountGradient::make(spec, 2 * max_input, 1, out);
  }

  template <class N>
  using Params = CountThreshold<N>;

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    return CountThreshold<Scalar>::of(t[threshold]);
  }

  template <class N>
  struct State {
    typename N::Int voltage;
  };

  template <class N>
  struct Step : Firing<N> {};

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& /*c*/, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const auto v =
        s.voltage + N::truncate(clamped(in.real, N::real(-max_input), N::real(+max_input)));
    const auto count = p.times_in(v);
    s.voltage = max(v - count * p.whole, -p.whole);
    return {{count > 0, N::to_real(v), N::to_real(count)}};
  }

  /// Of the voltage after a step.
  template <class N>
  struct Adjoint {
    typename N::Real voltage;
  };

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto d_floor = step.voltage < -N::to_real(p.whole) ? a.voltage : N::real(0);
    d[threshold] -= d_floor;
    a.voltage = c.template backward<N>(p, step, d_output, a.voltage - d_floor, d[threshold]);
    return {a.voltage};
  }
};

}  // namespace snn
