#include "deploy/exchange/leaky.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/exchange_names.hpp"
#include "core/spec.hpp"
#include "layers/registry.hpp"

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

bool is_set(const NeuronSpec& neuron, const std::string& key, std::string_view word) {
  return neuron.options.contains(key) && neuron.options.at(key) == word;
}

void read_loihi(const ResolvedLayer& layer, Leaky& leaky, Findings& findings) {
  const auto& keys = neuron_of(layer).values;
  leaky.current_decay = {{keys.at("current_decay") / 4096}};
  leaky.voltage_decay = {{keys.at("voltage_decay") / 4096}};
  leaky.gain = {{std::exp2(6 + keys.at("weight_exponent"))}};
  if (keys.at("refractory_steps") > 1) findings.problem(layer, "a refractory period");
}

}  // namespace

const NeuronSpec& neuron_of(const ResolvedLayer& layer) {
  static const NeuronSpec none{"none"};
  return has_neurons(layer.spec.type) && layer.spec.neuron ? *layer.spec.neuron : none;
}

bool has_state(const ResolvedLayer& layer) {
  return layer.dynamics && layer.dynamics->output != Output::current;
}

bool is_integer(const std::vector<ResolvedLayer>& layers) {
  return std::ranges::all_of(layers, [](const ResolvedLayer& layer) {
    return !layer.dynamics ||
           (layer.dynamics->quantized() && !neuron_of(layer).model.starts_with("sigma"));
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
  if (const auto& keys = neuron_of(layer).values; keys.contains("scale")) {
    const auto scale = static_cast<float>(keys.at("scale"));
    for (float& bias : own) bias = std::rint(scale * bias) / scale;
  }
  add_to(biases.voltage, own, 1);
  return biases;
}

std::optional<Leaky> leaky_form(const ResolvedLayer& layer, Findings& findings) {
  constexpr std::array<std::string_view, 9> models{"none", "if",   "lif",    "cuba_lif", "readout",
                                                   "nir",  "cuba", "affine", "loihi"};
  const NeuronSpec& neuron = neuron_of(layer);
  if (!layer.dynamics || std::ranges::find(models, neuron.model) == models.end()) {
    findings.problem(layer, fmt::format("neurons of model {}", neuron.model));
    return std::nullopt;
  }
  if (layer.dynamics->output == Output::graded) findings.problem(layer, "graded spikes");
  Leaky leaky{.fires = layer.dynamics->fires(), .absent = !has_state(layer)};
  const Biases biases = biases_of(layer);
  if (!biases.current.empty()) leaky.current_bias = {biases.current};
  if (leaky.absent) return leaky;

  if (!biases.voltage.empty()) leaky.bias = {biases.voltage};
  take(leaky.current_decay, layer.values("current_decay"));
  take(leaky.voltage_decay, layer.values("voltage_decay"));
  take(leaky.gain, layer.values("input_factor"));
  take(leaky.threshold, layer.thresholds);
  take(leaky.reset_voltage, layer.values("reset_voltage"));
  if (neuron.model == "loihi") read_loihi(layer, leaky, findings);
  if (layer.dynamics->quantized()) {
    for (Numbers* decays : {&leaky.current_decay, &leaky.voltage_decay}) {
      for (double& decay : decays->values) decay = std::rint(4096 * decay) / 4096;
    }
  }
  for (const Reset reset : {Reset::subtract, Reset::snntorch, Reset::delayed}) {
    if (leaky.fires && is_set(neuron, "reset", reset_names.at(static_cast<std::size_t>(reset))))
      leaky.reset = reset;
  }
  return leaky;
}

}  // namespace snn::exchange
