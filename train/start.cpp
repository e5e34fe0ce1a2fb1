#include "train/start.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "graph/nodes/batch_norm.hpp"
#include "snn/error.hpp"
#include "snn/start.hpp"
#include "train/calibration.hpp"
#include "train/inheritance.hpp"

namespace snn {
namespace {

/// All the weights of a layer, whatever its weight_scale.
std::vector<ParameterId> weights_of(const Graph& graph, const Layer& layer) {
  std::vector<ParameterId> weights;
  for (int i = 0; i < std::ssize(graph.parameters()); ++i) {
    const Parameter& parameter = graph.parameters()[i];
    if (parameter.layer == layer.summary.name &&
        (parameter.role.ends_with("weight") || parameter.role.ends_with("gain"))) {
      weights.push_back(static_cast<ParameterId>(i));
    }
  }
  return weights;
}

/// Training may have led a layer to any rate, so one that works as it did in the model is left
/// alone unless it is silent in most samples. Behind a change, a rate far from `wanted` is not
/// learned.
bool needs_scaling(const Graph& graph, const Layer& layer, double rate, double wanted,
                   bool altered) {
  constexpr double fewest_spikes = 0.25;
  constexpr double saturated = 0.25;  // Weights that are far too large also shut half the neurons.
  const InputSpec timing = graph.timing(layer.spikes);
  if (rate * timing.steps * timing.shape.size() < fewest_spikes) return true;
  const bool may_saturate = layer.dynamics->output == Output::spikes && !layer.own_rate;
  return altered && (rate < wanted / 4 || (may_saturate && rate > max(saturated, 2 * wanted)));
}

/// Fits the layers that start afresh, and scales those that would start silent or saturated.
/// Returns what it did, for the report.
std::string make_fire(Probe probe, const Inheritance& inheritance, double initial_rate,
                      const std::string& name) {
  const double wanted = initial_rate > 0 ? initial_rate : TrainingSpec{}.initial_rate;
  const Graph& graph = probe.graph();
  std::string report;
  bool altered = false;
  for (const Layer& layer : probe.graph().layers) {
    const std::string& own = layer.summary.name;
    altered = altered || inheritance.altered.contains(own);
    if (!layer.fires()) continue;
    if (initial_rate > 0 && is_fitted(graph, layer, inheritance.parameters)) {
      fit_firing_rate(probe, layer, layer.scalable, wanted);
      altered = true;
    }
    const double before = probe.firing_rate(layer);
    // A batch norm undoes any factor on its weights, and its running statistics would not follow.
    if (graph.find<BatchNorm>(&layer) != nullptr) continue;
    if (!needs_scaling(graph, layer, before, wanted, altered)) continue;
    const double factor = fit_firing_rate(probe, layer, weights_of(graph, layer), wanted);
    const double after = probe.firing_rate(layer);
    if (after == 0) {
      throw InputError(fmt::format(
          "{}: with its parameters, layer \"{}\" fires no spikes on a batch of the data, and "
          "scaling its weights does not help.\n  Check that the data and input.dt_ms suit the "
          "model. A config without layers takes the model's neurons too.",
          name, own));
    }
    if (factor == 1) continue;
    altered = true;
    report += fmt::format(
        "\n  The weights of {} are scaled by {:.3g}: its firing rate was {:.2g}, and is now "
        "{:.2g}.",
        own, factor, before, after);
  }
  return report;
}

}  // namespace

std::string start_engine(Engine& engine, const EpochPlan& plan, const Config& config,
                         const Model& own, const Model& source, const std::string& name) {
  Config kept{config.network, {.generate = config.data.generate, .images = config.data.images}, {}};
  kept.input_keys = config.input_keys;
  keep_preprocessing(kept, source);
  require_preprocessing(config.network.input, kept.network.input);
  if (kept.network.input.dt_ms != config.network.input.dt_ms) {
    throw InputError(
        fmt::format("{} has steps of {:g} ms, and the config leaves them at {:g} ms.\n  Call "
                    "keep_preprocessing() before making the trainer, or set input.dt_ms yourself.",
                    name, kept.network.input.dt_ms, config.network.input.dt_ms));
  }
  if (kept.network.input.sum_events != config.network.input.sum_events) {
    throw InputError(fmt::format(
        "{} counts the events of a step (\"bins: sum\"), and the config does not.\n  Call "
        "keep_preprocessing() before making the trainer, or set input.bins yourself.",
        name));
  }

  if (kept.network.input.mean != config.network.input.mean ||
      kept.network.input.deviation != config.network.input.deviation) {
    throw InputError(fmt::format(
        "{} scales its input by a mean and a deviation, and the config does not.\n  Call "
        "keep_preprocessing() before making the trainer, or set input.mean and input.deviation.",
        name));
  }

  const Inheritance inheritance = inherit(own, source, name);
  Parameters parameters = engine.network().initial_parameters();
  for (const auto& [key, array] : inheritance.parameters) parameters[key] = array;
  engine.network().load(parameters);
  engine.expect({});
  return inheritance.report +
         make_fire(engine.probe(plan.shuffled(0)), inheritance, config.training.initial_rate, name);
}

}  // namespace snn
