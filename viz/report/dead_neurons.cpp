#include "viz/report/dead_neurons.hpp"

#include <algorithm>
#include <functional>

#include "layers/lower.hpp"
#include "viz/report/confusion.hpp"

namespace snn::viz {

std::vector<Sample> dead_neuron_samples(const NetworkSpec& network, std::span<const Sample> all) {
  double updates = 0;
  for (const LayerSummary& layer : summarize(network))
    updates += static_cast<double>(layer.shape.size()) * network.input.steps / layer.time_factor;
  const auto count =
      std::min(static_cast<std::size_t>(std::clamp(0x1p30 / updates, 16.0, 256.0)), all.size());
  std::vector<Sample> chosen;
  chosen.reserve(count);
  for (std::size_t i = 0; i < count; ++i) chosen.push_back(all[i * all.size() / count]);
  return chosen;
}

std::map<std::string, std::int64_t> dead_neurons_of(const Model& model,
                                                    std::span<const Sample> samples,
                                                    const Device& device) {
  if (samples.empty()) return {};
  std::map<std::string, std::vector<std::int64_t>> spikes;
  for (const Layer& layer : lower(model.network).layers) {
    if (layer.fires()) spikes[layer.summary.name].resize(layer.summary.shape.size());
  }
  SimulatorOptions options = playback_sizes(model, device);
  options.batch = std::min(options.batch, static_cast<int>(samples.size()));
  options.count_spikes = true;
  Simulator simulator(model, device, options);
  for (std::span rest = samples; !rest.empty();) {
    const auto batch = rest.first(std::min<std::size_t>(options.batch, rest.size()));
    play_from_rest(simulator, batch, model.network.input.steps, options.chunk);
    for (auto& [layer, totals] : spikes)
      std::ranges::transform(totals, simulator.spike_counts(layer), totals.begin(), std::plus{});
    rest = rest.subspan(batch.size());
  }
  std::map<std::string, std::int64_t> dead;
  for (const auto& [layer, totals] : spikes) dead[layer] = std::ranges::count(totals, 0);
  return dead;
}

}  // namespace snn::viz
