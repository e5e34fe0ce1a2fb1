#include "deploy/exchange/leaky.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"

namespace snn::exchange {
namespace {

void add_to(std::vector<double>& total, const std::vector<float>& values, double factor) {
  if (values.empty()) return;
  if (total.size() < values.size()) {
    const Numbers before{total.empty() ? std::vector{0.0} : total};
    total.resize(values.size());
    for (int i = 0; i < std::ssize(total); ++i)
      total[i] = before.at(i, static_cast<int>(total.size()));
  }
  const std::size_t each = total.size() / values.size();
  for (std::size_t i = 0; i < total.size(); ++i) total[i] += factor * values[i / each];
}

void take(Numbers& numbers, const std::vector<float>& values) {
  if (!values.empty()) numbers.values.assign(values.begin(), values.end());
}

/// The largest float under a threshold, which a voltage exceeds where it reaches the threshold.
double just_under(double threshold) {
  return std::nextafter(static_cast<float>(threshold), std::numeric_limits<float>::lowest());
}

}  // namespace

std::string describe_neurons(const ResolvedLayer& layer) {
  return layer.dynamics && layer.spec.neuron ? "neurons of model " + layer.spec.neuron->model
                                             : "no neurons";
}

bool has_state(const ResolvedLayer& layer) {
  return layer.dynamics && layer.dynamics->output != Output::current;
}

bool is_integer(const std::vector<ResolvedLayer>& layers) {
  const bool counts = std::ranges::any_of(layers, [](const ResolvedLayer& layer) {
    return layer.dynamics && layer.dynamics->counts_spikes;
  });
  return std::ranges::all_of(layers, [&](const ResolvedLayer& layer) {
    const bool sums_counts =
        counts && !has_state(layer) && layer.spec.type == LayerType::pool && layer.spec.weight == 1;
    return !layer.dynamics || layer.dynamics->integer || sums_counts;
  });
}

Biases biases_of(const ResolvedLayer& layer) {
  Biases biases;
  if (!layer.dynamics) return biases;
  const bool input = layer.spec.type == LayerType::input;
  const bool inside = layer.dynamics->norm_inside && !is_recurrent(layer.spec.type);
  add_to(biases.current, layer.values("current_bias"), 1);
  add_to(input ? biases.current : biases.voltage, layer.values("bias"), 1);
  add_to(inside ? biases.voltage : biases.current, layer.values("mean"), -1);
  std::vector<float> own = layer.values("voltage_bias");
  if (const auto scale = static_cast<float>(layer.dynamics->scale); scale > 0) {
    for (float& bias : own) bias = std::rint(scale * bias) / scale;
  }
  add_to(biases.voltage, own, 1);
  return biases;
}

std::optional<Leaky> leaky_form(const ResolvedLayer& layer, Findings& findings) {
  if (!layer.dynamics || !layer.dynamics->leaky) {
    findings.problem(layer, describe_neurons(layer));
    return std::nullopt;
  }
  const LeakyForm& form = *layer.dynamics->leaky;
  if (form.refractory) findings.problem(layer, "a refractory period");
  if (layer.dynamics->output == Output::graded) findings.problem(layer, "graded spikes");
  Leaky leaky{.fires = layer.dynamics->fires(), .absent = !has_state(layer)};
  const Biases biases = biases_of(layer);
  if (!biases.current.empty()) leaky.current_bias = {biases.current};
  if (leaky.absent) return leaky;

  if (!biases.voltage.empty()) leaky.bias = {biases.voltage};
  leaky.current_decay = {{form.current_decay}};
  leaky.voltage_decay = {{form.voltage_decay}};
  leaky.gain = {{form.input_factor}};
  take(leaky.current_decay, layer.values("current_decay"));
  take(leaky.voltage_decay, layer.values("voltage_decay"));
  take(leaky.gain, layer.values("input_factor"));
  take(leaky.threshold, layer.thresholds);
  take(leaky.reset_voltage, layer.values("reset_voltage"));
  for (const float logit : layer.values("decay_logit"))
    leaky.voltage_decay = {{1 / (1 + std::exp(-logit))}};
  if (form.decays_input) leaky.gain = leaky.voltage_decay;
  for (double& threshold : leaky.threshold.values) {
    threshold -= form.rest;
    if (form.inclusive) threshold = just_under(threshold);
  }
  if (layer.dynamics->quantized()) {
    for (Numbers* decays : {&leaky.current_decay, &leaky.voltage_decay}) {
      for (double& decay : decays->values) decay = std::rint(4096 * decay) / 4096;
    }
  }
  if (leaky.fires)
    leaky.reset =
        static_cast<Reset>(std::ranges::find(reset_names, form.reset) - reset_names.begin());
  return leaky;
}

std::vector<double> arrivals(const std::vector<ResolvedLayer>& layers) {
  std::vector<double> steps{0};
  for (const ResolvedLayer& layer : layers) {
    const std::vector<int>& delays = layer.delay_steps;
    const double total = std::accumulate(delays.begin(), delays.end(), 0.0);
    steps.push_back(steps.back() + (layer.dynamics ? layer.dynamics->latency : 0) +
                    (delays.empty() ? 0 : total / static_cast<double>(delays.size())));
  }
  return steps;
}

bool is_biased(const ResolvedLayer& layer) {
  const Biases biases = biases_of(layer);
  return !is_all(biases.current, 0) || !is_all(biases.voltage, 0);
}

}  // namespace snn::exchange
