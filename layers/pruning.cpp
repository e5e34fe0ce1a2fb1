#include "layers/pruning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "layers/registry.hpp"

namespace snn {

bool can_prune(LayerSpec layer) {
  const Fields keys = layer_fields(layer);
  return !layer.frozen && std::ranges::count(keys, "weight_scale", &ConfigField::key) > 0;
}

bool is_pruned(const NetworkSpec& network, std::size_t layer, const PruningSpec& spec) {
  return can_prune(network.layers[layer]) &&
         (spec.layers.empty() || std::ranges::count(spec.layers, layer_name(network, layer)) > 0);
}

PruningSchedule::PruningSchedule(const TrainingSpec& training) {
  const PruningSpec& spec = training.pruning;
  if (spec.type == PruningType::random || (spec.sparsity == 0 && spec.fan_in == 0)) return;
  const int usual_start = training.epochs / 10 + 1;
  const auto usual_stop = static_cast<int>(ceil_div<Index>(Index{training.epochs} * 3, 5));
  start = spec.start_epoch.value_or(min(usual_start, spec.stop_epoch.value_or(usual_start)));
  stop = spec.stop_epoch.value_or(max(start, usual_stop));
}

// The cubic of Zhu and Gupta (2017), which removes most while there is much to spare.
double PruningSchedule::progress(int epoch) const {
  const double left = clamped((stop - epoch) / (stop - start + 1.0), 0.0, 1.0);
  return 1 - left * left * left;
}

PruningMasks::PruningMasks(const Config& config, const Graph& graph, std::vector<float> masks)
    : training_(config.training), masks_(std::move(masks)) {
  for (std::size_t i = 0; i < graph.layers.size(); ++i) {
    if (!is_pruned(config.network, i, training_.pruning)) continue;
    const LayerSummary& layer = graph.layers[i].summary;
    Weights& weights = layers_.emplace_back(Weights{{}, layer.shape.channels});
    for (const Parameter& parameter : graph.parameters()) {
      if (parameter.layer == layer.name && parameter.role.ends_with("weight"))
        weights.matrices.push_back(&parameter);
    }
  }
}

Index PruningMasks::remove_zeros(const std::vector<float>& parameters) {
  Index zeros = 0;
  for (const Weights& layer : layers_) {
    for (const Parameter* matrix : layer.matrices) {
      for (Index i = matrix->offset, end = i + matrix->count(); i < end; ++i) {
        if (parameters[i] != 0) continue;
        masks_[i] = 0;
        ++zeros;
      }
    }
  }
  return zeros;
}

void PruningMasks::remove(std::vector<Index> places, Index count,
                          const std::vector<float>& parameters) {
  count -= static_cast<Index>(std::erase_if(places, [&](Index i) { return masks_[i] == 0; }));
  if (count <= 0) return;
  const Random random(training_.seed, Purpose::pruning);
  const bool by_chance = training_.pruning.type == PruningType::random;
  // The place decides between equals, so every rank and every library chooses alike.
  std::vector<std::pair<float, Index>> ranked(places.size());
  std::ranges::transform(places, ranked.begin(), [&](Index i) {
    return std::pair{by_chance ? random.uniform(i) : std::abs(parameters[i]), i};
  });
  std::nth_element(ranked.begin(), ranked.begin() + count, ranked.end());
  for (Index k = 0; k < count; ++k) masks_[ranked[k].second] = 0;
}

void PruningMasks::advance(const std::vector<float>& parameters, double progress) {
  const PruningSpec& spec = training_.pruning;
  for (const Weights& layer : layers_) {
    for (int channel = 0; spec.fan_in > 0 && channel < layer.channels; ++channel) {
      std::vector<Index> places;
      for (const Parameter* matrix : layer.matrices) {
        for (Index i = channel, count = matrix->count(); i < count; i += layer.channels)
          places.push_back(matrix->offset + i);
      }
      const auto surplus = static_cast<double>(std::ssize(places) - spec.fan_in);
      remove(std::move(places), std::llround(progress * surplus), parameters);
    }
    for (const Parameter* matrix : layer.matrices) {
      std::vector<Index> places(matrix->count());
      std::iota(places.begin(), places.end(), matrix->offset);
      // Rounded up, so that the sparsity is reached. The margin is for products such as 0.55 * 100.
      const double share = progress * spec.sparsity * static_cast<double>(places.size());
      remove(std::move(places), std::llround(std::ceil(share - 1e-6)), parameters);
    }
  }
}

}  // namespace snn
