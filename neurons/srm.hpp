#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "core/number.hpp"
#include "neurons/response.hpp"

namespace snn {

/// The alpha kernel k[j] = peak * (t / tau) * exp(1 - t / tau), t = j dt, cut off after L taps,
/// as a recursion. With a = exp(-dt / tau), (k * x)[t] = gain * q[t] where
///   q[t] = a q[t-1] + p[t-1] - L a^(L-1) x[t-L]      p[t] = a p[t-1] + x[t] - a^L x[t-L].
struct AlphaKernel {
  float keep, gain, cut_p, cut_q;  // a, a peak e dt / tau, -a^L, -L a^(L-1)

  /// Ends before the first tap after the peak that is under 0.01, or with the sample.
  static std::vector<float> taps(double tau_ms, double peak, const NeuronContext& context) {
    std::vector<float> result;
    for (int j = 0; j < context.steps; ++j) {
      const double x = j * context.dt_ms / tau_ms;
      const double value = peak * x * std::exp(1 - x);
      if (x > 1 && std::abs(value) < 0.01) break;
      result.push_back(static_cast<float>(value));
    }
    return result;
  }

  static AlphaKernel make(double tau_ms, double peak, double dt_ms, int length) {
    const auto keep = static_cast<float>(std::exp(-dt_ms / tau_ms));
    const double tail = std::pow(double{keep}, length - 1);
    return {keep, static_cast<float>(keep * peak * std::numbers::e * dt_ms / tau_ms),
            static_cast<float>(-tail * keep), static_cast<float>(-tail * length)};
  }

  /// For spikes, with p and q times the gain. cut_q is then added before q decays, where the next
  /// spike need not wait for it.
  [[nodiscard]] AlphaKernel for_spikes() const {
    const auto early = static_cast<float>(keep > 0 ? double{gain} * cut_q / keep : 0);
    return {keep, gain, gain * cut_p, early};
  }
};

/// SLAYER's spike-response neuron: u = psp * input + refractory * spikes; it fires if u >= theta.
/// The refractory term is its reset.
struct Srm {
  static constexpr std::string_view name = "srm";
  static constexpr std::string_view slayer_name = "SRMALPHA";
  static NeuronKeys keys() {
    return {{{"threshold", 10, 1e-6, 1e9, {}, false, "theta"},
             {"tau_psp_ms", 10, 1e-6, 1e9, {}, false, "tauSr"},
             {"tau_refractory_ms", 1, 1e-6, 1e9, {}, false, "tauRef"},
             {"refractory_scale", 2, 0, 1e9, {}, false, "scaleRef"},
             slayer_width,
             slayer_scale},
            {Surrogate::option(), ResetGradient::option()}};
  }
  static constexpr bool lagged = true;
  static constexpr bool integer = false;
  static constexpr bool constant_adjoint = false;

  struct Constants {
    AlphaKernel psp, refractory;
    float direct;  // 1, with psp.gain 0, behind a learnable filter; else 0
    float threshold;
    Surrogate surrogate;
    ResetGradient reset;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    const double threshold = spec.values.at("threshold");
    const double tau_psp = spec.values.at("tau_psp_ms");
    const double tau_refractory = spec.values.at("tau_refractory_ms");
    const double dip = -spec.values.at("refractory_scale") * threshold;
    out.psp = AlphaKernel::taps(tau_psp, 1, context);
    out.current_lag = static_cast<int>(out.psp.size());
    const std::vector<float> refractory = AlphaKernel::taps(tau_refractory, dip, context);
    out.spike_lag = static_cast<int>(refractory.size());
    out.threshold_input = threshold;
    out.inhibition = -std::accumulate(refractory.begin(), refractory.end(), 0.0);
    out.unit_weight = out.pool_weight();
    out.dense_weight_scale = 10;
    out.learning_rate = 0.01;
    out.conv_weight_scale = 100;
    out.fixed_threshold = threshold;
    out.large_gradients = true;  // SLAYER's surrogate is far larger than the derivative.
    if (context.filtered) out.psp = {1.0F};
    return {AlphaKernel::make(tau_psp, context.filtered ? 0 : 1, context.dt_ms, out.current_lag),
            AlphaKernel::make(tau_refractory, dip, context.dt_ms, out.spike_lag).for_spikes(),
            context.filtered ? 1.0F : 0.0F,
            static_cast<float>(threshold),
            slayer_surrogate(spec, threshold, context.dt_ms),
            ResetGradient::make(spec)};
  }

  template <class N>
  struct State {
    typename N::Real psp_p, psp_q, refractory_p, refractory_q;
  };

  /// Leaves the PSP, but for its gain, in State::psp_q.
  template <class N>
  SNN_INLINE static void filter(const Constants& c, State<N>& s, const Drive<N>& in) {
    s.psp_q = N::fma(c.psp.keep, s.psp_q, N::fma(c.psp.cut_q, in.lagged_current, s.psp_p));
    s.psp_p = N::fma(c.psp.keep, s.psp_p, N::fma(c.psp.cut_p, in.lagged_current, in.current));
  }

  /// A `Hurried` step has the same result. It takes an instruction more, but is done sooner.
  template <class N, bool Direct = true, bool Hurried = false>
  SNN_INLINE static Response<N> step(const Constants& c, State<N>& s, const Drive<N>& in) {
    filter(c, s, in);
    const AlphaKernel& r = c.refractory;
    const auto expire = [&](auto x, float cut) { return N::add_if(in.lagged_spike, x, cut); };
    s.refractory_q = N::fma(r.keep, expire(s.refractory_q, r.cut_q), s.refractory_p);
    const auto voltage =
        N::fma(c.psp.gain, s.psp_q,
               Direct ? N::fma(c.direct, in.current, s.refractory_q) : s.refractory_q);
    const typename N::Mask spike = voltage >= c.threshold;
    const auto quiet_p = expire(r.keep * s.refractory_p, r.cut_p);
    if constexpr (Hurried) {
      s.refractory_p = N::fma(r.gain, N::one_if_at_least(voltage, c.threshold), quiet_p);
    } else {
      s.refractory_p = N::add_if(spike, quiet_p, r.gain);
    }
    return {spike, voltage};
  }

  template <class N>
  SNN_INLINE static typename N::Real slope(const Constants& c, typename N::Real voltage) {
    return c.surrogate.at<N>(voltage - c.threshold);
  }

  template <class N>
  struct Adjoint {
    typename N::Real p, q, refractory_p, refractory_q;
  };

  /// The refractory recursion run backwards in time, without the cut-off.
  template <class N>
  SNN_INLINE static typename N::Real d_voltage(const Constants& c, Adjoint<N>& a,
                                               typename N::Real slope, typename N::Real d_spike) {
    a.refractory_q = N::fma(c.refractory.keep, a.refractory_q, a.refractory_p);
    const auto result =
        slope * N::fma(c.reset.through * c.refractory.gain, a.refractory_q, d_spike);
    a.refractory_p = N::fma(c.refractory.keep, a.refractory_p, result);
    return result;
  }

  /// The PSP recursion run backwards in time, without the cut-off.
  template <class N, bool Direct = true>
  SNN_INLINE static typename N::Real adjoint(const Constants& c, Adjoint<N>& a,
                                             typename N::Real d_voltage) {
    a.q = N::fma(c.psp.keep, a.q, a.p);
    a.p = N::fma(c.psp.keep, a.p, d_voltage);
    return Direct ? N::fma(c.psp.gain, a.q, c.direct * d_voltage) : c.psp.gain * a.q;
  }

  struct Simple;
};

/// With SLAYER's gradient, and its own PSP.
struct Srm::Simple : Srm {
  using General = Srm;
  static constexpr bool constant_adjoint = true;

  static bool applies(const Constants& c) {
    return c.surrogate.is_exponential() && c.reset.through == 0 && c.direct == 0;
  }
  /// For currents that are yet to be multiplied by a factor.
  static Constants amplified(Constants c, float factor) {
    c.psp.gain *= factor;
    return c;
  }

  template <class N>
  SNN_INLINE static Response<N> step(const Constants& c, State<N>& s, const Drive<N>& in) {
    return Srm::step<N, false>(c, s, in);
  }
  SNN_INLINE static Response<Scalar> hurried_step(const Constants& c, State<Scalar>& s,
                                                  const Drive<Scalar>& in) {
    return Srm::step<Scalar, false, true>(c, s, in);
  }

  /// What a spike adds to the voltage so many steps later, until the kernel is cut off.
  static float refractory_tap(const Constants& c, int steps) {
    return static_cast<float>(c.refractory.gain * steps * std::pow(c.refractory.keep, steps - 1));
  }
  /// A step for a caller that adds up those taps itself, less the threshold, as `resting`. Returns
  /// the voltage less the threshold.
  SNN_INLINE static float margin(const Constants& c, State<Scalar>& s, const Drive<Scalar>& in,
                                 float resting) {
    filter(c, s, in);
    return Scalar::fma(c.psp.gain, s.psp_q, resting);
  }

  /// The factor on the result of adjoint().
  SNN_INLINE static float& adjoint_gain(Constants& c) { return c.psp.gain; }
  template <class N>
  SNN_INLINE static typename N::Real adjoint(const Constants& c, Adjoint<N>& a,
                                             typename N::Real d_voltage) {
    return Srm::adjoint<N, false>(c, a, d_voltage);
  }

  template <class N>
  SNN_INLINE static typename N::Real slope(const Constants& c, typename N::Real voltage) {
    return c.surrogate.exponential_at<N>(voltage - c.threshold);
  }

  template <class N>
  SNN_INLINE static typename N::Real d_voltage(const Constants& /*c*/, Adjoint<N>& /*a*/,
                                               typename N::Real slope, typename N::Real d_spike) {
    return slope * d_spike;
  }
};

}  // namespace snn
