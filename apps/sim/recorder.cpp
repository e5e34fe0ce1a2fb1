#include "sim/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "snn/error.hpp"

namespace snn::app {
namespace {

std::vector<LayerSummary> choose_layers(std::vector<LayerSummary> layers,
                                        const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (std::ranges::count(layers, name, &LayerSummary::name) > 0) continue;
    std::string valid;
    for (const LayerSummary& layer : layers) valid.append(valid.empty() ? "" : ", ") += layer.name;
    throw InputError(
        fmt::format("--layer: unknown layer \"{}\"\n  Valid layers: {}.", name, valid));
  }
  std::erase_if(layers, [&](const LayerSummary& layer) {
    return names.empty() ? layer.neuron.empty() : std::ranges::count(names, layer.name) == 0;
  });
  return layers;
}

}  // namespace

Recorder::Recorder(const SimOptions& options, const std::vector<std::string>& inputs,
                   const std::vector<LayerSummary>& layers, double dt_ms)
    : layers_(choose_layers(layers, options.layers)),
      writer_(options.record, dt_ms, inputs, layer_names()) {
  std::vector<double> steps_ms;
  steps_ms.reserve(layers_.size());
  for (const LayerSummary& layer : layers_) steps_ms.push_back(dt_ms * layer.time_factor);
  writer_.write_steps(steps_ms);
}

std::vector<std::string> Recorder::layer_names() const {
  std::vector<std::string> names;
  names.reserve(layers_.size());
  for (const LayerSummary& layer : layers_) names.push_back(layer.name);
  return names;
}

void Recorder::append(const Simulator& simulator, std::size_t first, std::size_t count) {
  for (const LayerSummary& layer : layers_) {
    for (std::size_t i = 0; i < count; ++i) {
      const int sample = static_cast<int>(i);
      writer_.append_spikes(first + i, layer.name, simulator.spikes(layer.name, sample));
      if (layer.neuron.empty()) continue;
      writer_.append_voltages(first + i, layer.name, simulator.voltages(layer.name, sample));
    }
  }
}

}  // namespace snn::app
