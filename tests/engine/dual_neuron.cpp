#include "tests/engine/dual_neuron.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "neurons/catalog.hpp"

namespace snn::test {
namespace {

/// Rounding counts as the identity.
Dual cut(Dual x, double scale = 4096) { return {std::trunc(x.value * scale) / scale, x.slope}; }
Dual rounded(Dual x) { return {std::nearbyint(x.value * 4096) / 4096, x.slope}; }
double sign(double x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }
double alpha(std::size_t t, double tau) {
  return static_cast<double>(t) / tau * std::exp(1 - static_cast<double>(t) / tau);
}

}  // namespace

DualNeuron::DualNeuron(const NeuronSpec& spec, NeuronParameters neuron_parameter)
    : spec_(complete(spec)), neuron_parameter_(std::move(neuron_parameter)) {}

double DualNeuron::number(const std::string& key, double fallback) const {
  return spec_.values.contains(key) ? spec_.values.at(key) : fallback;
}

bool DualNeuron::is(const std::string& key, const std::string& word) const {
  return spec_.options.contains(key) && spec_.options.at(key) == word;
}

double DualNeuron::falloff(double margin, double width) const {
  const double x = std::abs(margin) / width;
  if (is("surrogate", "fast_sigmoid")) return 1 / ((1 + x) * (1 + x));
  if (is("surrogate", "arctan")) return 1 / (1 + std::pow(std::numbers::pi / 2 * x, 2));
  if (is("surrogate", "box")) return x < 1 ? 1 : 0;
  if (is("surrogate", "sigmoid")) return std::pow(std::cosh(x), -2);
  if (is("surrogate", "triangle")) return std::max(0.0, 1 - x / 2);
  return std::exp(-x);
}

Dual DualNeuron::leak(const std::string& role, const std::string& tau, double without) const {
  return 1 - neuron_parameter_(role, number(tau) > 0 ? 1 - std::exp(-1 / number(tau)) : without);
}

Dual DualNeuron::share(const std::string& role) const {
  return 1 - rounded(neuron_parameter_(role, number(role)));
}

Dual DualNeuron::resetting(Dual spike) const {
  return is("reset_gradient", "full") ? spike : spike.value;
}

Dual DualNeuron::reset(Dual state, Dual to, Dual spike) const {
  const Dual after = state + resetting(spike) * (to - state);
  return {spike.value > 0 ? to.value : state.value,
          is("reset_gradient", "ignore") ? state.slope : after.slope};
}

Dual DualNeuron::step(Dual real, Dual imag) {
  if (spec_.model == "srm") return respond(real);
  if (spec_.model == "loihi") return loihi(real);
  if (spec_.model == "xylo") return xylo(real);
  if (spec_.model == "speck") return speck(real);
  if (spec_.model == "nir") return general(real);
  if (spec_.model == "brf") return resonate(real);
  if (spec_.model == "se_adlif" || spec_.model == "radlif") return adapt(real);
  if (spec_.values.contains("v_reset")) return spikingjelly(real);
  return spec_.values.contains("scale") ? fixed_point(real, imag) : integrate(real);
}

Dual DualNeuron::integrate(Dual x) {
  first_ = leak("current_decay", "tau_current_ms", 1) * first_ + x;
  const Dual keep = leak("voltage_decay", "tau_voltage_ms", 0);
  second_ = keep * second_ + (is("decay_input", "true") ? 1 - keep : 1) * first_;
  if (spec_.model == "readout") return second_;
  rise_ = leak("adaptation_decay", "tau_adaptation_ms", 1) * rise_;
  const double theta = number("threshold");
  const Dual threshold = neuron_parameter_("threshold", theta);
  const Dual margin = second_ - threshold - number("adaptation") * rise_;
  const Dual spike{margin.value > 0 ? 1.0 : 0.0,
                   margin.slope * number("surrogate_scale") / theta *
                       falloff(margin.value, number("surrogate_width") * theta)};
  second_ = reset(second_, is("reset", "subtract") ? second_ - threshold : 0, spike);
  rise_ = rise_ + spike;
  return spike;
}

Dual DualNeuron::own(const std::string& key) const { return neuron_parameter_(key, number(key)); }

// In the order of each paper, with u, w and z in first_, second_ and rise_.
Dual DualNeuron::adapt(Dual x) {
  const double theta = number("threshold");
  const auto fire = [&](Dual u) {
    return Dual{u.value > theta ? 1.0 : 0.0,
                u.slope * number("surrogate_scale") / theta *
                    falloff(u.value - theta, number("surrogate_width") * theta)};
  };
  if (spec_.model == "radlif") {
    second_ = own("beta") * second_ + own("a") * first_ + own("b") * rise_;
    first_ = own("alpha") * (first_ - theta * rise_) + (1 - own("alpha")) * (x - second_);
    return rise_ = fire(first_);
  }
  const auto keep = [&](const char* key) {
    const Dual tau = own(key);
    const double value = std::exp(-1 / tau.value);
    return Dual{value, value / tau.value / tau.value * tau.slope};
  };
  const Dual u = keep("tau_u") * first_ + (1 - keep("tau_u")) * (x - second_);
  const Dual z = fire(u);
  first_ = u * (1 - z.value);
  second_ = keep("tau_w") * second_ +
            (1 - keep("tau_w")) * number("q") * (own("a") * first_ + own("b") * z);
  return z;
}

Dual DualNeuron::resonate(Dual x) {
  constexpr double delta = 0.01;
  const Dual omega = own("omega") * sign(own("omega").value);
  const Dual square = 1 - delta * delta * omega * omega;
  const Dual root{std::sqrt(square.value), square.slope / 2 / std::sqrt(square.value)};
  const Dual b = (root - 1) * (1 / delta) - own("b_offset") * sign(own("b_offset").value) - rise_;
  const Dual u = first_ + delta * (b * first_ - omega * second_ + x);
  second_ = second_ + delta * (omega * first_ + b * second_);
  first_ = u;
  const Dual margin = u - number("threshold") - rise_;
  const auto normal = [&](double sigma) {
    return std::exp(-std::pow(margin.value / sigma, 2) / 2) / sigma /
           std::sqrt(2 * std::numbers::pi);
  };
  const double sigma = number("surrogate_width") * number("threshold");
  const Dual z{margin.value > 0 ? 1.0 : 0.0, margin.slope * number("surrogate_scale") *
                                                 (1.15 * normal(sigma) - 0.3 * normal(6 * sigma))};
  rise_ = number("gamma") * rise_ + z;
  return z;
}

Dual DualNeuron::spikingjelly(Dual x) {
  const double rest = number("v_reset");
  Dual k = spec_.model == "sj_if" ? 0 : 1 / number("tau");
  if (spec_.model == "plif") {
    const Dual w = neuron_parameter_("decay_logit", 0);
    const double sigmoid = 1 / (1 + std::exp(-w.value));
    k = {sigmoid, w.slope * sigmoid * (1 - sigmoid)};
  }
  const Dual h = rest + first_ + (is("decay_input", "true") ? k * (x - first_) : x - k * first_);
  const Dual threshold = neuron_parameter_("threshold", number("threshold"));
  const Dual margin = h - threshold;
  // With the default alpha, the exponential peaks at 1/2 and the others at 1. All have the area 1.
  const double peak = is("surrogate", "exponential") ? 0.5 : 1;
  const Dual spike{margin.value >= 0 ? 1.0 : 0.0,
                   margin.slope * peak * falloff(margin.value, 0.5 / peak)};
  const Dual z = is("detach_reset", "true") ? spike.value : spike;
  first_ = (is("reset", "soft") ? h - z * threshold : h * (1 - z) + z * rest) - rest;
  return spike;
}

Dual DualNeuron::general(Dual x) {
  const auto neuron_parameter = [&](const char* key) {
    return neuron_parameter_(key, number(key));
  };
  const Dual threshold = neuron_parameter("threshold");
  const bool fires = is("fires", "true");
  const Dual early =
      fires && is("reset", "snntorch") && second_.value > threshold.value ? threshold : 0;
  first_ = (1 - neuron_parameter("current_decay")) * first_ + number("input_factor") * x;
  second_ = (1 - neuron_parameter("voltage_decay")) * second_ + first_ +
            neuron_parameter("voltage_bias") - early + refractory_;
  if (!fires) return second_;
  const Dual margin = second_ - threshold;
  const double theta = number("threshold");
  const Dual spike{margin.value > 0 ? 1.0 : 0.0,
                   margin.slope / theta * falloff(margin.value, number("surrogate_width") * theta)};
  if (is("reset", "delayed")) {
    refractory_ = reset(0, 0 - threshold, spike);
    return spike;
  }
  second_ = reset(second_, is("reset", "value") ? number("reset_voltage") : margin, spike) + early;
  return spike;
}

// For fewer steps than either kernel has taps.
Dual DualNeuron::respond(Dual x) {
  const double theta = number("threshold");
  inputs_.push_back(x);
  Dual margin = -theta;
  for (std::size_t t = 0; t < spikes_.size(); ++t) {
    const std::size_t age = spikes_.size() - t;
    margin = margin + alpha(age, number("tau_psp_ms")) * inputs_[t] -
             number("refractory_scale") * theta * alpha(age, number("tau_refractory_ms")) *
                 resetting(spikes_[t]);
  }
  const double width = number("surrogate_width") * theta;
  return spikes_.emplace_back(
      margin.value >= 0 ? 1.0 : 0.0,
      margin.slope * number("surrogate_scale") / width * falloff(margin.value, width));
}

Dual DualNeuron::loihi(Dual x) {
  const double theta = 64 * number("threshold");
  first_ = cut((1 - number("current_decay") / 4096) * first_, 1) +
           64 * Dual(inputs_.empty() ? 0 : std::trunc(x.value), x.slope);
  inputs_.push_back(x);
  second_ = cut((1 - number("voltage_decay") / 4096) * second_, 1) + first_;
  const bool fired = second_.value > theta;
  const double seen =
      fired && is("reset_gradient", "ignore") ? number("voltage_decay") : second_.value;
  const double width = number("surrogate_width") * theta;
  const double peak = std::ranges::max(derive_dynamics(spec_, {1.0, 100}).psp);
  const Dual spike{fired ? 1.0 : 0.0, second_.slope * number("surrogate_scale") / peak / width *
                                          falloff(seen - theta, width)};
  second_ = reset(second_, 0, spike);
  return spike;
}

Dual DualNeuron::count(double max_spikes) {
  const Dual threshold = cut(own("threshold"), 1);
  const double u = second_.value / threshold.value;
  const double d_u = (second_.slope - u * threshold.slope) / threshold.value;
  const Dual spikes{std::clamp(std::floor(u), 0.0, max_spikes),
                    d_u * falloff(u - std::clamp(u, 1.0, max_spikes), max_spikes > 1 ? 0.5 : 4)};
  const Dual after = second_ - resetting(spikes) * threshold;
  second_ = {after.value, is("reset_gradient", "ignore") ? second_.slope : after.slope};
  return spikes;
}

// For inputs that saturate nothing.
Dual DualNeuron::xylo(Dual x) {
  const auto leaked = [&](Dual y, const char* key) {
    const double share = std::exp2(-std::nearbyint(own(key).value));
    const double lost = std::max(std::floor(y.value * share), y.value > 0 ? 1 : y.value);
    return Dual{y.value - lost,
                (1 - share) * y.slope + std::numbers::ln2 * share * y.value * own(key).slope};
  };
  first_ = leaked(first_ + std::exp2(number("weight_shift")) * cut(x, 1), "dash_syn");
  second_ = leaked(second_, "dash_mem") + first_ + own("voltage_bias");
  return count(is("output", "true") ? 1 : 31);
}

Dual DualNeuron::speck(Dual x) {
  second_ = second_ + cut(x, 1);
  const Dual spikes = count(INFINITY);
  if (second_.value < -own("threshold").value) second_ = 0 - own("threshold");
  return spikes;
}

Dual DualNeuron::compare(Dual y, Dual level, bool fired, Dual& spike) const {
  const bool plain_rf = spec_.model == "rf";
  const double tau =
      (plain_rf ? 0.5 : 100) * number("tau_grad") * cut(number("threshold"), 64).value;
  const double g = (plain_rf ? 10 : 0.1) * number("scale_grad");
  const Dual margin = y - level - (spec_.model == "cuba" ? 0.01 / 4096 : 0);
  const double binary = falloff(margin.value, tau) / (2 * tau);
  const double graded = falloff(std::min(margin.value, 0.0), tau);
  const auto at_phase = [&](double near) {
    const double d_i = falloff(second_.value, tau) / (2 * tau);
    return g * near * d_i * margin.slope - g / tau * sign(second_.value) * d_i *
                                               (1 + sign(margin.value) * (1 - 2 * tau * near)) / 2 *
                                               second_.slope;
  };
  const bool phase = spec_.model.ends_with("rf");
  spike = {fired ? 1.0 : 0.0, phase ? at_phase(binary) : g * binary * margin.slope};
  if (is("graded_spike", "false")) return spike;
  return {spike.value * y.value,
          phase ? at_phase(graded) : g * (graded * y.slope - binary * y.value * level.slope)};
}

Dual DualNeuron::fixed_point(Dual real, Dual imag) {
  const bool was_negative = second_.value < 0;
  if (spec_.values.contains("period")) {
    const double angle = 2 * std::numbers::pi / number("period");
    const Dual a = rounded(neuron_parameter_("cos_decay", (1 - number("decay")) * std::cos(angle)));
    const Dual b = rounded(neuron_parameter_("sin_decay", (1 - number("decay")) * std::sin(angle)));
    const Dual turned = cut(a * first_) - cut(b * second_) + cut(real);
    second_ = cut(b * first_) + cut(a * second_) + cut(imag);
    first_ = turned;
  } else {
    first_ = cut(share("current_decay") * first_) + cut(real);
    second_ = cut(share("voltage_decay") * second_) + first_ +
              neuron_parameter_("voltage_bias", number("voltage_bias"));
  }
  if (spec_.model == "affine") return second_;
  const Dual threshold = cut(neuron_parameter_("threshold", number("threshold")), 64);
  rise_ = cut(share("threshold_decay") * rise_);
  refractory_ = cut(share("refractory_decay") * refractory_);
  const Dual level = threshold + rise_ + refractory_;
  const bool phase = spec_.model.ends_with("rf");
  const Dual y = phase ? first_ : second_;
  const bool reached = spec_.model == "cuba" ? y.value > level.value : y.value >= level.value;
  Dual spike;
  const Dual output =
      compare(y, level, reached && (!phase || (was_negative && second_.value >= 0)), spike);
  if (spec_.model == "cuba") second_ = reset(second_, 0, spike);
  if (spec_.model == "rf_iz") {
    first_ = reset(first_, 0, spike);
    second_ = reset(second_, threshold - 1.0 / 4096, spike);
  }
  if (spec_.values.contains("threshold_step")) {
    refractory_ = refractory_ + 2 * (threshold + rise_) * resetting(spike);
    rise_ = rise_ + cut(number("threshold_step"), 64) * resetting(spike);
    if (is("reset_gradient", "ignore")) rise_.slope = refractory_.slope = 0;
  }
  return output;
}

}  // namespace snn::test
