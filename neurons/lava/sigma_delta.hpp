#pragma once

#include "neurons/lava/fixed_point.hpp"

namespace snn::lava {

/// Sums its input, applies an activation, and sends the change of that once it reaches the
/// threshold.
struct SigmaDelta : Cell {
  using Kernel = SigmaDelta;
  static constexpr std::string_view name = "sigma_delta";
  static constexpr bool recurs = false;
  enum : std::uint8_t { threshold, bias, neuron_parameters };

  static constexpr std::array<std::string_view, 2> activations{"relu", "none"};
  static constexpr NeuronOption activation{"activation", activations};
  static constexpr NeuronOption raise_threshold{"raise_threshold", NeuronOption::truth, 1};

  static NeuronKeys keys() {
    return {{{"threshold", 0.1, 0, 1e4, Spread::random},
             {"bias", 0, -1e4, 1e4, Spread::random},
             scale_field,
             tau_grad,
             scale_grad,
             neuron_parameter_learning_rate},
            {activation, raise_threshold, delay_shift(false), learn_threshold, learn_bias,
             per_channel}};
  }

  struct Constants {
    bool sums, rectifies, encodes;
    float state_scale, per_state;
    float peak, rate;  // Of the threshold's gradient.
    float min_threshold;
  };

  static Constants derive(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
    if (context.part == Part::before_norm) return only_sum(spec, out);
    const double scale = read_scale(spec, out);
    const bool encoder = context.part == Part::encoder;
    out.neuron_parameters = {read_threshold(spec, scale, 0), bias_parameter(spec, "bias")};
    out.neuron_parameters[threshold].lowest = static_cast<float>(1 / (64 * scale));
    if (encoder) out.neuron_parameters[bias] = {"bias", 0};
    out.output = Output::graded;
    out.latency = encoder ? 0 : delay_shift(false).of(spec);
    out.norm_inside = !encoder;
    out.sends_changes = true;
    describe(NetForm::Bias::voltage, out);
    return {context.part == Part::whole,
            !encoder && activation.of(spec) == 0,
            true,
            static_cast<float>(64 * scale),
            static_cast<float>(1 / (64 * scale)),
            static_cast<float>(spec.values.at("scale_grad")),
            static_cast<float>(-std::numbers::log2e / spec.values.at("tau_grad")),
            raise_threshold.of(spec) != 0 ? out.neuron_parameters[threshold].lowest : 0x1p-40F};
  }

  static Constants only_sum(const NeuronSpec& spec, Dynamics& out) {
    read_scale(spec, out);
    out.neuron_parameters = {{"threshold", 1}, {"bias", 0}};
    out.output = Output::voltage;
    describe(NetForm::Bias::none, out);
    return {true, false, false, 1, 1, 0, 0, 1};
  }

  /// What exporters need.
  static void describe(NetForm::Bias bias_target, Dynamics& out) {
    out.net = {"SDNN", bias_target};
    const State<Scalar> s{};
    out.chip_states = {{"sum", word_of(s, s.sum), ChipState::Kind::float_sum, true}};
  }

  template <class N>
  struct Params {
    typename N::Real threshold, bias;
  };

  SNN_INLINE static Params<Scalar> prepare(const Constants& c, const float* t) {
    return {max(t[threshold], c.min_threshold), t[bias]};
  }

  template <class N>
  struct State {
    typename N::Real sum, sum_error;  // Together they stand in for lava-dl's 64-bit sum.
    typename N::Real activation, residue;
  };

  template <class N>
  struct Step : Firing<N> {
    typename N::Real change;
  };

  /// Knuth's error-free sum of two numbers.
  template <class N>
  SNN_INLINE static void accumulate(State<N>& s, typename N::Real x) {
    const auto rounded = s.sum + x;
    const auto taken = rounded - s.sum;
    const auto error = s.sum_error + ((s.sum - (rounded - taken)) + (x - taken));
    s.sum = rounded + error;
    s.sum_error = error - (s.sum - rounded);
  }

  template <class N>
  SNN_INLINE static Step<N> step(const Constants& c, const Params<N>& p, State<N>& s,
                                 const Currents<N>& in) {
    if (c.sums) {
      accumulate(s, in.real);
    } else {
      s.sum = in.real;
    }
    auto a = s.sum + p.bias;
    if (c.rectifies) a = a > 0.0F ? a : N::real(0);
    const auto change = (a - s.activation) + s.residue;
    const typename N::Mask spike = N::abs(change) >= p.threshold;
    const auto sent = spike ? change : N::real(0);
    s.activation = a;
    s.residue = change - sent;
    return {{spike, a, c.encodes ? c.per_state * N::floor(c.state_scale * sent) : a}, change};
  }

  template <class N>
  struct Adjoint {
    typename N::Real output, sum;
  };

  template <class N>
  SNN_INLINE static Currents<N> adjoint(const Constants& c, const Params<N>& p, const Step<N>& step,
                                        typename N::Real d_output, Adjoint<N>& a,
                                        typename N::Real* d) {
    const auto beyond = N::abs(step.change) - p.threshold;
    const auto sign =
        step.change > 0.0F ? N::real(1) : (step.change < 0.0F ? N::real(-1) : N::real(0));
    const auto sent =
        c.peak * step.change * N::reciprocal(p.threshold) * N::exp2(c.rate * N::abs(beyond));
    d[threshold] -= d_output * (beyond > 0.0F ? sent : sign);
    auto d_sum = c.encodes ? d_output - a.output : d_output;
    if (c.rectifies) d_sum = step.voltage > 0.0F ? d_sum : N::real(0);
    d[bias] += d_sum;
    a = {d_output, c.sums ? a.sum + d_sum : d_sum};
    return {a.sum};
  }
};

/// The running sum alone: lava-dl's Output block.
struct Sigma : SigmaDelta {
  static constexpr std::string_view name = "sigma";

  static NeuronKeys keys() { return {{scale_field}, {}}; }
  static Constants derive(const NeuronSpec& spec, const NeuronContext& /*context*/, Dynamics& out) {
    return only_sum(spec, out);
  }
};

}  // namespace snn::lava
