// Neurons for time series, whose parameters are learned for each neuron. Time counts in steps, as
// it does in their papers.
#pragma once

#include "neurons/cell.hpp"

namespace snn {

/// A key that is a range by default.
constexpr NeuronField range_field(std::string_view key, double from, double to, double lowest,
                                  double highest) {
  return {.key = key,
          .fallback = from,
          .lowest = lowest,
          .highest = highest,
          .spread = Spread::random,
          .upper_fallback = to};
}

inline NeuronParameterSpec within_range(const NeuronSpec& spec, const char* key,
                                        Bounds bounds = Bounds::range) {
  return {.role = key, .value = spec.values.at(key), .bounds = bounds};
}

/// What the two adaptive LIF models share: a voltage u, and a current w that is taken from the
/// input. Each step starts with u = alpha u + (1 - alpha) (x - w);  z = [u > threshold].
struct AdaptiveCell : Cell {
  static NeuronKeys keys_with(std::vector<NeuronField> fields, Surrogate::Form form, double width,
                              double scale) {
    fields.insert(fields.end(), {range_field("a", 0, 1, -1e3, 1e3),
                                 range_field("b", 0, 2, -1e3, 1e3),
                                 {"threshold", 1, 1e-6, 1e9},
                                 {"surrogate_width", width, 1e-6, 1e9},
                                 {"surrogate_scale", scale, 0, 1e9},
                                 neuron_parameter_learning_rate});
    return {fields, {Surrogate::option(form)}};
  }

  struct Constants {
    float threshold;
    float q;
    Surrogate surrogate;
  };

  static Constants derive_with(const NeuronSpec& spec, double alpha, double q, Dynamics& out) {
    const double theta = spec.values.at("threshold");
    out.threshold_input = theta / (1 - alpha);
    out.fixed_threshold = theta;
    out.learning_rate = 0.01;
    out.recurrent_start = RecurrentStart::orthogonal;
    out.recurrent_weight_scale = 1.0F;
    return {static_cast<float>(theta), static_cast<float>(q),
            Surrogate::make(spec, spec.values.at("surrogate_width") * theta,
                            spec.values.at("surrogate_scale") / theta)};
  }

  template <class N>
  struct State {
    typename N::Real u, w;
  };

  template <class N>
  using Adjoint = State<N>;
};

/// SE-adLIF (Baronig et al. 2025). A spike sets u to 0, and then w = beta w + (1 - beta) q (a u +
/// b z), from the new u and z.
struct SeAdlif : AdaptiveCell {
  static constexpr std::string_view name = "se_adlif";
  enum : std::uint8_t { tau_u, tau_w, a, b, neuron_parameters };

  static NeuronKeys keys() {
    return keys_with({range_field("tau_u", 5, 25, 0.1, 1e6),
                      range_field("tau_w", 60, 300, 0.1, 1e6),
                      {"q", 120, 0, 1e6}},
                     Surrogate::exponential, 0.2, 0.5);
  }

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    out.neuron_parameters = {within_range(spec, "tau_u", Bounds::unit_range),
                             within_range(spec, "tau_w", Bounds::unit_range),
                             within_range(spec, "a"), within_range(spec, "b")};
    return derive_with(spec, std::exp(-1 / spec.values.at("tau_u")), spec.values.at("q"), out);
  }

  template <class N>
  struct Params {
    typename N::Real u_leak, w_leak;    ///< 1 - alpha and 1 - beta.
    typename N::Real a, b;              ///< Times q.
    typename N::Real u_slope, w_slope;  ///< Of alpha and beta, by their time constants.
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    const float u_leak = -expm1f(-1 / t[tau_u]);
    const float w_leak = -expm1f(-1 / t[tau_w]);
    return {u_leak,
            w_leak,
            c.q * t[a],
            c.q * t[b],
            (1 - u_leak) / (t[tau_u] * t[tau_u]),
            (1 - w_leak) / (t[tau_w] * t[tau_w])};
  }

  template <class N>
  struct Step : Firing<N> {
    typename N::Real by_alpha, by_beta;  ///< The derivatives of u and of w.
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const auto by_alpha = s.u + s.w - in.real;
    const auto u = N::fma(-p.u_leak, by_alpha, s.u);
    const typename N::Mask spike = u > c.threshold;
    const auto by_beta = s.w - (spike ? p.b : p.a * u);
    s = {spike ? N::real(0) : u, N::fma(-p.w_leak, by_beta, s.w)};
    return {{spike, u}, by_alpha, by_beta};
  }

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& after,
                                        typename N::Real* d) {
    const auto d_target = p.w_leak * after.w;
    d[tau_w] = N::fma(p.w_slope * step.by_beta, after.w, d[tau_w]);
    d[a] = N::fma(c.q, step.spike ? N::real(0) : d_target * step.voltage, d[a]);
    d[b] = N::fma(c.q, step.spike ? d_target : N::real(0), d[b]);
    const auto d_u = N::fma(c.surrogate.template at<N>(step.voltage - c.threshold),
                            N::fma(p.b, d_target, d_output),
                            step.spike ? N::real(0) : N::fma(p.a, d_target, after.u));
    d[tau_u] = N::fma(p.u_slope * step.by_alpha, d_u, d[tau_u]);
    const auto d_input = p.u_leak * d_u;
    after = {d_u - d_input, after.w - d_target - d_input};
    return {d_input};
  }

  template <class N>
  SNN_INLINE static typename N::Real voltage_adjoint(const Params<N>& p, const Step<N>& step,
                                                     typename N::Real d_voltage, Adjoint<N>& after,
                                                     typename N::Real* d) {
    d[tau_u] = N::fma(p.u_slope * step.by_alpha, d_voltage, d[tau_u]);
    const auto d_input = p.u_leak * d_voltage;
    after = {after.u + d_voltage - d_input, after.w - d_input};
    return d_input;
  }
};

/// The neuron of RadLIF and adLIF (Bittar and Garner 2022). Before that, w = beta w + a u + b z
/// from the last step's u and z, and then that spike takes the threshold from u.
struct Radlif : AdaptiveCell {
  static constexpr std::string_view name = "radlif";
  enum : std::uint8_t { alpha, beta, a, b, neuron_parameters };

  static NeuronKeys keys() {
    // Time constants of 5 to 25 steps, and of 30 to 120.
    return keys_with({range_field("alpha", 0.8187, 0.9608, 0, 0.9999),
                      range_field("beta", 0.9672, 0.9917, 0, 1)},
                     Surrogate::box, 0.5, 1);
  }

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    out.neuron_parameters = {within_range(spec, "alpha"), within_range(spec, "beta"),
                             within_range(spec, "a"), within_range(spec, "b")};
    return derive_with(spec, spec.values.at("alpha"), 1, out);
  }

  template <class N>
  struct Params {
    typename N::Real u_leak, beta, a, b;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    return {1 - t[alpha], t[beta], t[a], t[b]};
  }

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
    typename N::Mask fired;     ///< In the step before.
    typename N::Real by_alpha;  ///< The derivative of u.
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> before = s;
    const typename N::Mask fired = s.u > c.threshold;
    s.w = N::fma(p.beta, s.w, N::fma(p.a, s.u, fired ? p.b : N::real(0)));
    const auto cleared = fired ? s.u - c.threshold : s.u;
    const auto by_alpha = cleared + s.w - in.real;
    s.u = N::fma(-p.u_leak, by_alpha, cleared);
    return {{s.u > c.threshold, s.u}, before, fired, by_alpha};
  }

  /// Adds to the gradients of what made a step's w.
  template <class N>
  SNN_INLINE static void adaptation_adjoint(const Step<N>& step, typename N::Real d_w,
                                            typename N::Real* d) {
    d[beta] = N::fma(step.before.w, d_w, d[beta]);
    d[a] = N::fma(step.before.u, d_w, d[a]);
    d[b] += step.fired ? d_w : N::real(0);
  }

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& after,
                                        typename N::Real* d) {
    const auto d_spike = N::fma(-c.threshold, after.u, N::fma(p.b, after.w, d_output));
    const auto d_u = N::fma(c.surrogate.template at<N>(step.voltage - c.threshold), d_spike,
                            N::fma(p.a, after.w, after.u));
    d[alpha] = N::fma(step.by_alpha, d_u, d[alpha]);
    const auto d_input = p.u_leak * d_u;
    after = {d_u - d_input, N::fma(p.beta, after.w, -d_input)};
    adaptation_adjoint<N>(step, after.w, d);
    return {d_input};
  }

  template <class N>
  SNN_INLINE static typename N::Real voltage_adjoint(const Params<N>& p, const Step<N>& step,
                                                     typename N::Real d_voltage, Adjoint<N>& after,
                                                     typename N::Real* d) {
    d[alpha] = N::fma(step.by_alpha, d_voltage, d[alpha]);
    const auto d_input = p.u_leak * d_voltage;
    adaptation_adjoint<N>(step, -d_input, d);
    after = {after.u + d_voltage - d_input, after.w - d_input};
    return d_input;
  }
};

/// The balanced resonate-and-fire neuron (Higuchi et al. 2024). From the old u, v and r:
/// b = (sqrt(1 - (delta omega)^2) - 1) / delta - b_offset - r;  u += delta (b u - omega v + x);
/// v += delta (omega u + b v). Then z = [u > threshold + r], and r = gamma r + z.
struct Brf : Cell {
  static constexpr std::string_view name = "brf";
  enum : std::uint8_t { omega, b_offset, neuron_parameters };
  static constexpr float delta = 0.01F;
  static constexpr float highest_omega = 0.99F / delta;

  static NeuronKeys keys() {
    return {{range_field("omega", 5, 10, 0, highest_omega),
             range_field("b_offset", 2, 3, 0, 1 / delta),
             {"gamma", 0.9, 0, 1},
             {"threshold", 1, 1e-6, 1e9},
             {"surrogate_width", 0.5, 1e-6, 1e9},
             {"surrogate_scale", 0.5, 0, 1e9},
             neuron_parameter_learning_rate},
            {}};
  }

  struct Constants {
    float threshold, gamma;
    float rate;  ///< The narrow Gaussian is 2^(rate d^2).
    float narrow_peak, wide_peak;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    // Both count with their magnitudes, so learning may take them through 0.
    out.neuron_parameters = {
        {"omega", spec.values.at("omega"), true, -highest_omega, highest_omega, Bounds::each},
        {"b_offset", spec.values.at("b_offset"), true, -1 / delta, 1 / delta, Bounds::each}};
    const double theta = spec.values.at("threshold");
    const double sigma = spec.values.at("surrogate_width") * theta;
    const double peak =
        spec.values.at("surrogate_scale") * std::numbers::inv_sqrtpi / std::numbers::sqrt2 / sigma;
    out.threshold_input = theta / delta;
    out.fixed_threshold = theta;
    out.adaptive = true;
    out.learning_rate = 0.01;
    out.recurrent_weight_scale = 1.5F;  // About Xavier's rule.
    return {static_cast<float>(theta), static_cast<float>(spec.values.at("gamma")),
            static_cast<float>(-std::numbers::log2e / (2 * sigma * sigma)),
            static_cast<float>(1.15 * peak), static_cast<float>(-0.3 * peak / 6)};
  }

  template <class N>
  struct Params {
    typename N::Real turn, damping;  ///< delta omega, and delta (b + r).
    /// Their derivatives by omega, and that of the damping by b_offset.
    typename N::Real turn_slope, damping_slope, offset_slope;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& /*c*/, const float* t) {
    const float turn = delta * min(fabsf(t[omega]), +highest_omega);
    const float root = sqrtf(1 - turn * turn);
    const float slope = copysignf(delta, t[omega]);
    return {turn, -turn * turn / (1 + root) - delta * fabsf(t[b_offset]), slope,
            -slope * turn / root, -copysignf(delta, t[b_offset])};
  }

  template <class N>
  struct State {
    typename N::Real u, v, r;
  };

  template <class N>
  using Adjoint = State<N>;

  template <class N>
  struct Step : Firing<N> {
    State<N> before;
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const State<N> old = s;
    const auto damping = N::fma(-delta, old.r, p.damping);
    s.u = N::fma(+delta, in.real, old.u + N::fma(damping, old.u, -p.turn * old.v));
    s.v = old.v + N::fma(damping, old.v, p.turn * old.u);
    const typename N::Mask spike = s.u > c.threshold + old.r;
    s.r = N::fma(c.gamma, old.r, spike ? N::real(1) : N::real(0));
    return {{spike, s.u}, old};
  }

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& after,
                                        typename N::Real* d) {
    const State<N>& old = step.before;
    const auto margin = step.voltage - c.threshold - old.r;
    const auto exponent = c.rate * margin * margin;
    const auto slope =
        N::fma(c.narrow_peak, N::exp2(exponent), c.wide_peak * N::exp2(exponent * (1.0F / 36)));
    const auto d_margin = slope * (d_output + after.r);
    const auto d_u = after.u + d_margin;
    const auto d_damping = N::fma(d_u, old.u, after.v * old.v);
    const auto d_turn = N::fma(after.v, old.u, -d_u * old.v);
    d[omega] = N::fma(p.turn_slope, d_turn, N::fma(p.damping_slope, d_damping, d[omega]));
    d[b_offset] = N::fma(p.offset_slope, d_damping, d[b_offset]);
    const auto damping = N::fma(-delta, old.r, p.damping);
    after = {d_u + N::fma(damping, d_u, p.turn * after.v),
             after.v + N::fma(damping, after.v, -p.turn * d_u),
             N::fma(-delta, d_damping, N::fma(c.gamma, after.r, -d_margin))};
    return {delta * d_u};
  }
};

}  // namespace snn
