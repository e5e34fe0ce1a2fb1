// The integrate-and-fire neurons of today's deep networks, with SpikingJelly's conventions and
// defaults. Their time constant counts steps.
#pragma once

#include "neurons/cell.hpp"
#include "snn/error.hpp"

namespace snn {

/// With u = v - v_reset and a decay k = 1 / tau, each step: h = (1 - k) u + g x, where g is k or 1;
/// z = [h + v_reset >= threshold]; and a spike sets u to 0 or takes the threshold from it.
struct SjNeuron : Cell {
  using Kernel = SjNeuron;
  enum : std::uint8_t { decay, threshold, neuron_parameters };

  static constexpr std::array<std::string_view, 2> resets{"hard", "soft"};
  static constexpr NeuronOption reset{"reset", resets};
  static constexpr NeuronOption detach_reset{"detach_reset"};
  static constexpr NeuronOption decay_input{"decay_input", NeuronOption::truth, 1};

  static NeuronKeys keys_with(NeuronKeys keys) {
    keys.fields.insert(keys.fields.end(), {{"threshold", 1, 1e-6, 1e9},
                                           {"v_reset", 0, -1e9, 1e9},
                                           {"surrogate_alpha", 0, 0, 1e6},
                                           neuron_parameter_learning_rate});
    keys.options.insert(
        keys.options.end(),
        {reset, detach_reset, Surrogate::option(Surrogate::sigmoid), learn_threshold});
    return keys;
  }

  struct Constants {
    float soft, through, decay_input, logit;  // Each 1 or 0.
    float v_reset;
    Surrogate surrogate;
  };

  /// `leak` is k, or its logit.
  static Constants derive_with(const NeuronSpec& spec, const NeuronParameterSpec& leak,
                               Dynamics& out) {
    const double theta = spec.values.at("threshold");
    const double v_reset = spec.values.at("v_reset");
    const bool soft = reset.of(spec) != 0;
    if (v_reset >= theta || (soft && v_reset != 0))
      throw InputError("neuron v_reset must be under the threshold, and 0 with reset: soft.");
    const bool decays_input = spec.values.contains("tau") && decay_input.of(spec) != 0;
    out.neuron_parameters = {leak,
                             threshold_parameter(spec, theta, std::lerp(v_reset, theta, 0.01))};
    out.threshold_input = (theta - v_reset) * (decays_input ? spec.values.at("tau") : 1);
    out.leaky = LeakyForm{.reset = soft ? "subtract" : "value",
                          .decays_input = decays_input,
                          .inclusive = true,
                          .rest = v_reset};
    return {soft ? 1.0F : 0,
            detach_reset.of(spec) != 0 ? 0 : 1.0F,
            decays_input ? 1.0F : 0,
            leak.learned ? 1.0F : 0,
            static_cast<float>(v_reset),
            Surrogate::of_unit_area(spec, spec.values.at("surrogate_alpha"))};
  }

  template <class N>
  struct Params {
    typename N::Real keep, gain, level;
    typename N::Real chain;  ///< The derivative of k by its parameter.
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    const float k = c.logit != 0 ? 1 / (1 + expf(-t[decay])) : t[decay];
    return {1 - k, c.decay_input != 0 ? k : 1, t[threshold] - c.v_reset,
            c.logit != 0 ? k * (1 - k) : 1};
  }

  template <class N>
  struct State {
    typename N::Real voltage;
  };

  template <class N>
  struct Step : Firing<N> {
    typename N::Real margin;
    typename N::Real pull;  ///< The derivative of h by k.
  };

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    const auto pull = N::fma(c.decay_input, in.real, -s.voltage);
    const auto h = N::fma(p.keep, s.voltage, p.gain * in.real);
    const auto margin = h - p.level;
    const typename N::Mask spike = margin >= 0.0F;
    s.voltage = spike ? c.soft * margin : h;
    return {{spike, h + c.v_reset}, margin, pull};
  }

  template <class N>
  using Adjoint = State<N>;

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto fall = N::fma(1 - c.soft, step.margin, p.level);
    const auto d_margin =
        (d_output - c.through * fall * a.voltage) * c.surrogate.template at<N>(step.margin);
    const auto d_kept = step.spike ? c.soft * a.voltage : a.voltage;
    const auto d_h = d_margin + d_kept;
    d[threshold] -= step.spike ? d_h : d_margin;
    d[decay] = N::fma(p.chain * step.pull, d_h, d[decay]);
    a.voltage = p.keep * d_h;
    return {p.gain * d_h};
  }

  template <class N>
  SNN_INLINE static typename N::Real voltage_adjoint(const Params<N>& p, const Step<N>& step,
                                                     typename N::Real d_voltage, Adjoint<N>& a,
                                                     typename N::Real* d) {
    d[decay] = N::fma(p.chain * step.pull, d_voltage, d[decay]);
    a.voltage = N::fma(p.keep, d_voltage, a.voltage);
    return p.gain * d_voltage;
  }
};

static_assert(HasVoltageAdjoint<SjNeuron>, "without it, this compiler would drop that gradient");

/// The usual case, for fused scans, in fewer instructions: a hard, detached reset, the arctangent,
/// and nothing to learn. Its state is the margin, and the caller applies the constant factors.
struct PlainSjNeuron {
  static constexpr bool has_factors = true;
  using Constants = SjNeuron::Constants;
  static constexpr int neuron_parameters = SjNeuron::neuron_parameters;
  template <class N>
  using State = SjNeuron::State<N>;
  template <class N>
  using Adjoint = State<N>;
  template <class N>
  using Params = SjNeuron::Params<N>;

  static bool applies(const Constants& c) {
    return c.soft == 0 && c.through == 0 && c.surrogate.form == Surrogate::arctan;
  }

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    return SjNeuron::prepare(c, t);
  }
  SNN_INLINE static CellFactors<State<Scalar>> factors(const Constants& c,
                                                       const Params<Scalar>& p) {
    return {p.gain, (p.keep - 1) * p.level, c.surrogate.peak, {-p.level}};
  }

  SNN_INLINE static Firing<Scalar> step(const Constants& /*c*/, const Params<Scalar>& p,
                                        State<Scalar>& s, const Currents<Scalar>& in) {
    const float margin = Scalar::fma(p.keep, s.voltage, in.real);
    s.voltage = margin >= 0 ? -p.level : margin;
    return {margin >= 0, margin};
  }

  SNN_INLINE static Currents<Scalar> adjoint(const Constants& c, const Params<Scalar>& p,
                                             const Firing<Scalar>& step, float d_output,
                                             Adjoint<Scalar>& a, float* /*d*/) {
    const float slope =
        Scalar::reciprocal(Scalar::fma(c.surrogate.square * step.voltage, step.voltage, 1));
    a.voltage = Scalar::fma(step.spike ? 0 : p.keep, a.voltage, d_output * slope);
    return {a.voltage};
  }
};

struct SjIf : SjNeuron {
  static constexpr std::string_view name = "sj_if";
  static NeuronKeys keys() { return keys_with({}); }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    return derive_with(spec, {"voltage_decay", 0}, out);
  }
};

struct SjLif : SjNeuron {
  static constexpr std::string_view name = "sj_lif";
  static NeuronKeys keys() { return keys_with({{{"tau", 2, 1, 1e9}}, {decay_input}}); }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    return derive_with(spec, {"voltage_decay", 1 / spec.values.at("tau")}, out);
  }
};

/// Fang et al., 2021: k = sigmoid(w), with one learned w for the layer.
struct Plif : SjNeuron {
  static constexpr std::string_view name = "plif";
  static NeuronKeys keys() { return keys_with({{{"tau", 2, 1.001, 1e9}}, {decay_input}}); }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    const double w = -std::log(spec.values.at("tau") - 1);
    return derive_with(spec, {"decay_logit", w, true, -80, 80}, out);
  }
};

}  // namespace snn
