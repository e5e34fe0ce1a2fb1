// The level at which a fixed-point neuron fires. Its neuron parameters are the last of a model's.
#pragma once

#include "neurons/lava/fixed_point.hpp"

namespace snn::lava {

/// The threshold alone.
struct FixedLevel {
  static constexpr bool adaptive = false;
  static constexpr int neuron_parameters = 1;

  template <class N>
  struct Params {
    typename N::Int threshold;
  };
  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    return {c.fix_threshold(t[0])};
  }

  // Empty, and so bases of a model's own.
  template <class N>
  struct State {};
  template <class N>
  struct Adjoint {};

  template <class N>
  SNN_INLINE static void relax(const Params<N>& /*p*/, State<N>& /*s*/) {}
  template <class N>
  SNN_INLINE static typename N::Int level(const Params<N>& p, const State<N>& /*s*/) {
    return p.threshold;
  }
  template <class N>
  SNN_INLINE static void fire(const Constants& /*c*/, const Params<N>& /*p*/, State<N>& /*s*/,
                              typename N::Mask /*spike*/) {}

  /// Returns the gradient of the value. compare(level, d_spike) gives the Compared of this step.
  template <class N, class Compare>
  SNN_INLINE static typename N::Real adjoint(const Constants& /*c*/, const Params<N>& p,
                                             const State<N>& /*before*/, typename N::Mask /*spike*/,
                                             Adjoint<N>& /*a*/, typename N::Real* d,
                                             const Compare& compare) {
    const Compared<N> compared = compare(p.threshold, N::real(0));
    d[0] += compared.d_level;
    return compared.d_value;
  }
};

/// level = threshold + rise + refractory. Both decay; a spike adds the threshold's step to the
/// rise, and twice the risen threshold to the refractory term.
struct AdaptiveLevel {
  static constexpr bool adaptive = true;
  enum : std::uint8_t { threshold, threshold_decay, refractory_decay, neuron_parameters };

  template <class N>
  struct Params {
    typename N::Int threshold;
    Share<N> rise, refractory;
  };
  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    return {c.fix_threshold(t[threshold]), kept_by(t[threshold_decay]),
            kept_by(t[refractory_decay])};
  }

  template <class N>
  struct State {
    typename N::Int rise, refractory;
  };
  template <class N>
  struct Adjoint {
    typename N::Real rise, refractory;
  };

  template <class N>
  SNN_INLINE static void relax(const Params<N>& p, State<N>& s) {
    s = {p.rise.of(s.rise), p.refractory.of(s.refractory)};
  }
  template <class N>
  SNN_INLINE static typename N::Int level(const Params<N>& p, const State<N>& s) {
    return add<N>(add<N>(p.threshold, s.rise), s.refractory);
  }
  template <class N>
  SNN_INLINE static void fire(const Constants& c, const Params<N>& p, State<N>& s,
                              typename N::Mask spike) {
    s.refractory = spike ? N::multiply_add(N::integer(2), add<N>(p.threshold, s.rise), s.refractory)
                         : s.refractory;
    s.rise = spike ? add<N>(s.rise, N::integer(c.threshold_step)) : s.rise;
  }

  /// Adaptation counts as the reset: where that is ignored, no gradient passes through it.
  template <class N, class Compare>
  SNN_INLINE static typename N::Real adjoint(const Constants& c, const Params<N>& p,
                                             const State<N>& before, typename N::Mask spike,
                                             Adjoint<N>& a, typename N::Real* d,
                                             const Compare& compare) {
    State<N> relaxed = before;
    relax(p, relaxed);
    const auto d_rise = p.rise.real * a.rise;
    const auto d_refractory = p.refractory.real * a.refractory;
    const auto kick = 2.0F * c.real<N>(add<N>(p.threshold, relaxed.rise));
    const Compared<N> compared = compare(
        level(p, relaxed),
        c.reset.through * N::fma(c.real<Scalar>(c.threshold_step), d_rise, kick * d_refractory));
    const auto d_risen = compared.d_level + (spike ? 2.0F * d_refractory : N::real(0));
    d[threshold] += d_risen;
    a = {c.reset.gate * (d_rise + d_risen), c.reset.gate * (d_refractory + compared.d_level)};
    d[threshold_decay] -= a.rise * c.real<N>(before.rise);
    d[refractory_decay] -= a.refractory * c.real<N>(before.refractory);
    return compared.d_value;
  }
};

}  // namespace snn::lava
