#include "sim/player.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "snn/error.hpp"

namespace snn {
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

Answer answer_of(const Simulator& simulator, int sample, const Model& model) {
  Answer answer{.prediction = simulator.prediction(sample), .counts = simulator.counts(sample)};
  if (model.decoding == Decoding::values) answer.values = simulator.values(sample);
  return answer;
}

Recorder::Recorder(const Model& model, const Inputs& inputs, std::vector<std::string> layers,
                   const std::filesystem::path& file)
    : names_(std::move(layers)) {
  if (file.empty()) return;
  written_ = choose_layers(summarize(model.network), std::exchange(names_, {}));
  const double dt_ms = model.network.input.dt_ms;
  std::vector<double> steps_ms;
  for (const LayerSummary& layer : written_) {
    names_.push_back(layer.name);
    steps_ms.push_back(dt_ms * layer.time_factor);
  }
  writer_.emplace(file, dt_ms, inputs.names(), names_).write_steps(steps_ms);
}

void Recorder::append(const Simulator& simulator, std::size_t first, std::size_t count) {
  for (const LayerSummary& layer : written_) {
    for (std::size_t i = 0; i < count; ++i) {
      const int sample = static_cast<int>(i);
      writer_->append_spikes(first + i, layer.name, simulator.spikes(layer.name, sample));
      if (layer.neuron.empty()) continue;
      writer_->append_voltages(first + i, layer.name, simulator.voltages(layer.name, sample));
    }
  }
}

void Recorder::finish() {
  if (writer_) writer_->finish();
}

}  // namespace snn
