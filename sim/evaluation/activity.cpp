#include "sim/evaluation/activity.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "core/spec.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using Counts = std::vector<std::int64_t>;

/// How many taps read each position of the input. Near a border there are fewer.
Counts uses_along(const Axis& axis) {
  Counts uses(axis.in);
  for (int out = 0; out < axis.out; ++out) {
    for (int tap = 0; tap < axis.kernel; ++tap) {
      if (const int in = axis.source(out, tap); in >= 0) ++uses[in];
    }
  }
  return uses;
}

std::int64_t sum_of(const Counts& counts) { return std::reduce(counts.begin(), counts.end()); }

}  // namespace

Counts fan_out(const ResolvedLayer& layer) {
  if (layer.holds_product) {
    throw InputError(fmt::format("the synaptic operations of layer \"{}\" cannot be counted: {}.",
                                 layer.name(), layer.unknown));
  }
  if (!layer.descriptor) return {};
  const ConvDescriptor& descriptor = *layer.descriptor;
  // A complex neuron has a real and an imaginary weight for each input.
  const std::int64_t per_tap = std::int64_t{descriptor.out_channels / layer.groups()} *
                               (layer.dynamics ? layer.dynamics->currents : 1);
  const Counts rows = uses_along(descriptor.y);
  const Counts columns = uses_along(descriptor.x);
  Counts synapses;
  for (int channel = 0; channel < descriptor.in_channels; ++channel) {
    for (const std::int64_t row : rows) {
      for (const std::int64_t column : columns) synapses.push_back(row * column * per_tap);
    }
  }
  return synapses;
}

Model with_countable_input(Model model) {
  std::vector<LayerSpec>& layers = model.network.layers;
  const auto hiding = std::ranges::find(layers, "input", &LayerSpec::name);
  if (hiding == layers.end()) return model;
  std::string name = "input_layer";
  while (std::ranges::count(layers, name, &LayerSpec::name) > 0) name += '_';
  hiding->name = name;
  for (auto later = hiding + 1; later != layers.end(); ++later) {
    std::ranges::replace(later->from, std::string("input"), name);
  }
  for (auto& [key, array] : std::exchange(model.parameters, {})) {
    model.parameters[key.starts_with("input/") ? name + key.substr(5) : key] = std::move(array);
  }
  return model;
}

Activity::Activity(const Model& model)
    : resolved_(resolve_layers(model)),
      neurobench_(model, resolved_),
      counts_(resolved_.size() + 1),
      layer_steps_(resolved_.size()) {
  counts_[0].resize(model.network.input.shape.size());
  for (std::size_t i = 0; i < resolved_.size(); ++i) {
    counts_[i + 1].resize(resolved_[i].summary.shape.size());
    resolved_[i].arrays.clear();
  }
}

void Activity::add(const Simulator& simulator, int samples, std::int64_t steps) {
  samples_ += samples;
  steps_ += samples * steps;
  neurobench_.add(simulator, samples, steps);
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    const Counts more = simulator.spike_counts(i == 0 ? "input" : resolved_[i - 1].name());
    std::ranges::transform(counts_[i], more, counts_[i].begin(), std::plus{});
  }
  for (std::size_t i = 0; i < resolved_.size(); ++i) {
    const int factor = resolved_[i].summary.time_factor;
    layer_steps_[i] += samples * ((steps + factor - 1) / factor);
  }
}

std::int64_t Activity::input_spikes() const { return sum_of(counts_[0]); }

std::int64_t Activity::operations_of(std::size_t layer) const {
  const ResolvedLayer& own = resolved_[layer];
  const Counts synapses = fan_out(own);
  const std::int64_t forward = std::inner_product(synapses.begin(), synapses.end(),
                                                  counts_[own.sources[0]].begin(), std::int64_t{0});
  return forward + (is_recurrent(own.spec.type) ? sum_of(counts_[layer + 1]) * own.spec.size : 0);
}

std::vector<LayerActivity> Activity::layers() const {
  std::vector<LayerActivity> layers;
  for (std::size_t i = 0; i < resolved_.size(); ++i) {
    const ResolvedLayer& own = resolved_[i];
    const bool has_own_neurons = !own.summary.neuron.empty();
    if (!has_own_neurons && !own.descriptor && !own.holds_product) continue;
    const std::int64_t neurons = has_own_neurons ? own.summary.shape.size() : 0;
    const bool fires = has_own_neurons && own.dynamics && own.dynamics->fires();
    layers.push_back({.name = own.name(),
                      .neurons = neurons,
                      .fires = fires,
                      .spikes = fires ? sum_of(counts_[i + 1]) : 0,
                      .dead = fires ? std::ranges::count(counts_[i + 1], 0) : 0,
                      .updates = neurons * layer_steps_[i],
                      .synaptic_operations = operations_of(i),
                      .time_factor = own.summary.time_factor});
  }
  return layers;
}

Energy energy_of(std::span<const LayerActivity> layers, const EnergyCosts& costs) {
  Energy energy;
  for (const LayerActivity& layer : layers) {
    energy.synapses_j += 1e-12 * costs.synapse_pj * static_cast<double>(layer.synaptic_operations);
    energy.updates_j += 1e-12 * costs.update_pj * static_cast<double>(layer.updates);
    energy.spikes_j += 1e-12 * costs.spike_pj * static_cast<double>(layer.spikes);
  }
  return energy;
}

}  // namespace snn
