#include "train/health.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/nodes/product.hpp"
#include "layers/registry.hpp"
#include "train/divergence.hpp"

namespace snn {
namespace {

/// Sigma-delta neurons work well when they fire at every step.
bool sends_changes(const NetworkSpec& network, const std::string& layer) {
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    if (layer_name(network, i) == layer)
      return default_dynamics(network.layers[i].neuron.value_or(network.neuron).model)
          .sends_changes;
  }
  return false;
}

/// Whether the layer's own weights decide which of its neurons fire. A kwta layer is meant to have
/// few winners.
bool may_die(const Graph& graph, const Layer& layer) {
  return layer.fires() && !layer.own_rate && graph.find<Product>(&layer) != nullptr;
}

}  // namespace

std::vector<std::string> HealthWatch::check_rates(const std::vector<LayerValue>& firing_rates,
                                                  std::string_view when) {
  constexpr double saturated = 0.5;
  std::vector<std::string> warnings;
  for (const auto& [layer, rate] : firing_rates) {
    if (rate == 0 && is_new(Trouble::silence)) {
      warnings.push_back(
          fmt::format("layer \"{}\" fired no spikes in {}, so the network may not learn.\n"
                      "  Raise its weight_scale (behind a batch norm, its norm_scale), lower its "
                      "threshold or, if training silenced it, "
                      "lower the learning rate.",
                      layer, when));
    } else if (rate > saturated && !sends_changes(config_.network, layer) &&
               is_new(Trouble::saturation)) {
      warnings.push_back(fmt::format(
          "layer \"{}\" fired at {:.0f}% of the steps in {}, so the network may not learn.\n"
          "  Lower its weight_scale (of pooling, its weight; behind a batch norm, its norm_scale) "
          "or, if training did this, "
          "the learning rate.",
          layer, 100 * rate, when));
    }
  }
  return warnings;
}

void HealthWatch::check_device(const Backend& backend, std::vector<std::string>& warnings) {
  std::string advice = backend.advice();
  if (!advice.empty() && is_new(Trouble::slow_device)) warnings.push_back(std::move(advice));
}

// Gradients of sound networks differ by many orders of magnitude between neuron models and losses.
// |gradient| |parameters| / loss has no unit: it bounds the relative change of the loss for a
// relative change of the parameters, and is typically from 0.1 to 1e4. SLAYER's surrogate gradient
// for srm is far larger than the derivative: its sound recipes reach 1e7.
void HealthWatch::check_gradients(const EpochResult& result, std::vector<std::string>& warnings) {
  const NetworkSpec& network = config_.network;
  const bool large = std::ranges::any_of(network.layers, [&](const LayerSpec& layer) {
    return has_neurons(layer.type) &&
           default_dynamics(layer.neuron.value_or(network.neuron).model).large_gradients;
  });
  const double exploding = large ? 1e9 : 1e6;
  const double batch_loss = result.train.loss.value_or(0) * config_.training.batch;
  if (batch_loss <= 0 || result.gradient_norms.empty()) return;
  const auto sensitivity = [&](const LayerValue& norm) {
    return norm.value * parameter_norms_.at(norm.layer) / batch_loss;
  };
  const LayerValue worst = std::ranges::max(result.gradient_norms, {}, sensitivity);
  if (sensitivity(worst) < exploding || !is_new(Trouble::explosion)) return;
  warnings.push_back(fmt::format(
      "{} is exploding: in epoch {} its norm is {:.2g}, for a loss of {:.3g}, so the network may "
      "not learn.\n  Lower the neurons' surrogate_scale or scale_grad{}.{}",
      gradient_of(worst.layer), result.epoch, worst.value, result.train.loss.value_or(0),
      config_.training.optimizer.clip_norm > 0 ? "" : ", or set training.optimizer.clip_norm",
      feedback_advice(network)));
}

// One batch usually shows that enough neurons fire. Only a doubtful layer needs more samples.
void HealthWatch::check_neurons(const EpochResult& result, Engine& engine, const EpochPlan& plan,
                                std::int64_t step, std::vector<std::string>& warnings) {
  constexpr double mostly = 0.75;
  constexpr int enough_samples = 256;
  const std::vector<Layer>& layers = engine.network().graph().layers;
  std::vector<std::vector<double>> fired(layers.size());
  auto rate = result.firing_rates.begin();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const bool silent = layers[i].fires() && (rate++)->value == 0;  // It has its own warning.
    if (may_die(engine.network().graph(), layers[i]) && !silent)
      fired[i].resize(engine.network().graph()[layers[i].spikes].shape.channels);
  }
  const auto doubtful = [](const std::vector<double>& channels) { return !channels.empty(); };
  const int batch = config_.training.batch;
  const std::vector<int> samples = plan.shuffled(0);
  const int wanted = min(enough_samples, plan.training_samples());
  int seen = 0;
  for (; seen < wanted && std::ranges::any_of(fired, doubtful); seen += batch) {
    engine.probe(samples, seen, step).mark_firing(fired);
    for (std::vector<double>& channels : fired) {
      const auto dead = static_cast<double>(std::ranges::count(channels, 0.0));
      if (dead <= mostly * static_cast<double>(channels.size())) channels.clear();
    }
  }
  const auto first = std::ranges::find_if(fired, doubtful);
  if (first == fired.end() || !is_new(Trouble::dead_neurons)) return;
  const LayerSummary& summary = layers[first - fired.begin()].summary;
  warnings.push_back(fmt::format(
      "layer \"{}\" is mostly dead: after epoch {}, {} of its {} {} never fire on {} training "
      "samples.\n  If training did this, lower the learning rate. Otherwise raise "
      "training.initial_rate or the layer's weight_scale, or give it \"norm: mean\".",
      summary.name, result.epoch, std::ranges::count(*first, 0.0), first->size(),
      summary.shape.channels == summary.shape.size() ? "neurons" : "channels",
      min(seen, plan.training_samples())));
}

std::vector<std::string> HealthWatch::check_epoch(const EpochResult& result, Engine& engine,
                                                  const EpochPlan& plan, std::int64_t step) {
  std::vector<std::string> warnings =
      check_rates(result.firing_rates, fmt::format("epoch {}", result.epoch));
  // What needs the device is measured ever more rarely, because an epoch may take microseconds.
  const bool due = std::has_single_bit(++epochs_seen_) || result.epoch == config_.training.epochs;
  if (due) {
    for (const auto& [layer, norm] : engine.optimizer().parameter_norms())
      parameter_norms_[layer] = norm;
  }
  check_device(engine.network().backend(), warnings);
  check_gradients(result, warnings);
  if (due && !reported_.contains(Trouble::dead_neurons))
    check_neurons(result, engine, plan, step, warnings);
  return warnings;
}

}  // namespace snn
