#include "deploy/exchange/draft.hpp"

#include <fmt/format.h>

#include <cctype>
#include <set>
#include <utility>

#include "snn/error.hpp"

namespace snn::exchange {
namespace {

Array array_of(const std::vector<double>& values) {
  return {{std::ssize(values)}, {values.begin(), values.end()}};
}

/// Configs allow ASCII letters, digits, _ and -.
std::string legal_name(std::string name, std::set<std::string>& taken) {
  for (char& c : name) {
    const auto code = static_cast<unsigned char>(c);
    if (code > 127 || (std::isalnum(code) == 0 && c != '-')) c = '_';
  }
  std::string result = name;
  for (int n = 2; !taken.insert(result).second; ++n) result = fmt::format("{}_{}", name, n);
  return result;
}

void set_delays(DraftLayer& layer, double dt_ms) {
  if (layer.delay_steps.empty()) return;
  // A delay acts as trunc(delay / dt) steps. Where a float cannot hold dt, the middle of the step
  // keeps rounding from losing one.
  const double margin = static_cast<float>(dt_ms) == dt_ms ? 0.0 : 0.5;
  DelaySpec delay{.learn = layer.learn_delays, .max_ms = (62 + margin) * dt_ms};
  for (const int steps : layer.delay_steps) {
    delay.initial_ms.push_back(static_cast<float>((steps + margin) * dt_ms));
    delay.max_ms = std::max(delay.max_ms, delay.initial_ms.back());
  }
  layer.arrays["delay"] = array_of(delay.initial_ms);
  layer.spec.delay = delay;
}

void fill(Array& needed, const std::string& name, const Parameters& given) {
  const auto found = given.find(name);
  if (found == given.end()) return;  // It keeps the value of its key.
  const std::vector<float>& values = found->second.values;
  if (values.size() == 1) {
    std::ranges::fill(needed.values, values.front());
  } else if (values.size() == needed.values.size()) {
    needed.values = values;
  } else {
    throw InputError(fmt::format("{} has {} numbers where its layer calls for {}.", name,
                                 values.size(), needed.values.size()));
  }
}

}  // namespace

void DraftLayer::set_parameter(const std::string& key, const std::vector<double>& values) {
  if (!spec.neuron || values.empty()) return;
  Array array = array_of(values);
  const auto [lowest, highest] = std::ranges::minmax(array.values);
  spec.neuron->values[key] = lowest;
  if (lowest == highest) return;
  spec.neuron->upper_values[key] = highest;
  arrays[key] = std::move(array);
}

void DraftLayer::set_bias(const std::vector<double>& values) {
  if (is_all(values, 0)) return;
  spec.bias = 0;
  arrays["current_bias"] = array_of(values);
}

DraftLayer outline(const ResolvedLayer& layer) {
  const LayerSpec& s = layer.spec;
  DraftLayer draft{{.type = s.type,
                    .name = s.name,
                    .size = s.size,
                    .kernel = s.kernel,
                    .stride = s.stride,
                    .padding = s.padding,
                    .dilation = s.dilation,
                    .groups = s.groups,
                    .probability = s.probability,
                    .shape = layer.summary.shape}};
  draft.delay_steps = layer.delay_steps;
  if (layer.dynamics && layer.dynamics->latency > 0) {
    draft.delay_steps.resize(layer.summary.shape.channels);
    for (int& steps : draft.delay_steps) steps += layer.dynamics->latency;
  }
  return draft;
}

Model finish(Model frame, std::vector<DraftLayer> layers) {
  NetworkSpec& network = frame.network;
  std::set<std::string> taken{"input"};
  for (DraftLayer& layer : layers) {
    if (!layer.spec.name.empty()) layer.spec.name = legal_name(layer.spec.name, taken);
    set_delays(layer, network.input.dt_ms);
    network.layers.push_back(layer.spec);
    if (layer.spec.neuron && default_dynamics(layer.spec.neuron->model).output != Output::current)
      network.neuron = *layer.spec.neuron;
  }
  Parameters given;
  for (int i = 0; i < std::ssize(layers); ++i) {
    for (auto& [kind, array] : layers[i].arrays)
      given[fmt::format("{}/{}", layer_name(network, i), kind)] = std::move(array);
    if (layers[i].sources == std::vector{i - 1}) continue;
    for (const int source : layers[i].sources)
      network.layers[i].from.push_back(source < 0 ? "input" : layer_name(network, source));
  }
  frame.parameters = initial_parameters(network);
  for (auto& [name, array] : frame.parameters) fill(array, name, given);
  return frame;
}

Model with_late_input(const Model& model, int steps) {
  if (steps == 0) return model;
  DraftLayer wait{{.type = LayerType::delay, .name = "late input"}, {}, {steps}};
  set_delays(wait, model.network.input.dt_ms);
  Model result = model;
  std::vector<LayerSpec>& layers = result.network.layers;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    layers[i].name = layer_name(model.network, i);
    std::ranges::replace(layers[i].from, std::string("input"), wait.spec.name);
  }
  layers.insert(layers.begin(), wait.spec);
  const int channels = model.network.input.shape.channels;
  result.parameters[wait.spec.name + "/delay"] = {
      {channels}, std::vector(channels, wait.arrays.at("delay").values.front())};
  return result;
}

}  // namespace snn::exchange
