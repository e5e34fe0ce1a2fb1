#include "train/start.hpp"

#include <fmt/format.h>

#include <vector>

#include "snn/error.hpp"
#include "snn/start.hpp"
#include "train/calibration.hpp"
#include "train/inheritance.hpp"

namespace snn {
namespace {

/// All the weights of a stage, whatever its weight_scale.
std::vector<ParameterId> weights_of(const Plan& plan, const Stage& stage) {
  std::vector<ParameterId> weights;
  for (int i = 0; i < std::ssize(plan.parameters()); ++i) {
    const Parameter& parameter = plan.parameters()[i];
    if (parameter.layer == stage.summary.name &&
        (parameter.role.ends_with("weight") || parameter.role.ends_with("gain"))) {
      weights.push_back(static_cast<ParameterId>(i));
    }
  }
  return weights;
}

/// Training may have led a layer to any rate, so one that works as it did in the model is left
/// alone unless it is silent in most samples. Behind a change, a rate far from `wanted` is not
/// learned.
bool needs_scaling(const Plan& plan, const Stage& stage, double rate, double wanted, bool altered) {
  constexpr double fewest_spikes = 0.25;
  constexpr double saturated = 0.25;  // Weights that are far too large also shut half the neurons.
  const InputSpec timing = plan.timing(stage.neurons->spikes());
  if (rate * timing.steps * timing.shape.size() < fewest_spikes) return true;
  const bool may_saturate = stage.neurons->dynamics().output == Output::spikes && !stage.own_rate;
  return altered && (rate < wanted / 4 || (may_saturate && rate > max(saturated, 2 * wanted)));
}

/// Fits the layers that start afresh, and scales those that would start silent or saturated.
/// Returns what it did, for the report.
std::string make_fire(Probe probe, const Inheritance& inheritance, double initial_rate,
                      const std::string& name) {
  const double wanted = initial_rate > 0 ? initial_rate : TrainingSpec{}.initial_rate;
  const Plan& plan = probe.graph().plan;
  std::string report;
  bool altered = false;
  for (const Stage& stage : probe.graph().stages) {
    const std::string& layer = stage.summary.name;
    altered = altered || inheritance.altered.contains(layer);
    if (!stage.fires()) continue;
    if (initial_rate > 0 && is_fitted(plan, stage, inheritance.parameters)) {
      fit_firing_rate(probe, stage, stage.scalable, wanted);
      altered = true;
    }
    const double before = probe.firing_rate(stage);
    if (!needs_scaling(plan, stage, before, wanted, altered)) continue;
    const double factor = fit_firing_rate(probe, stage, weights_of(plan, stage), wanted);
    const double after = probe.firing_rate(stage);
    if (after == 0) {
      throw InputError(fmt::format(
          "{}: with its parameters, layer \"{}\" fires no spikes on a batch of the data, and "
          "scaling its weights does not help.\n  Check that the data and input.dt_ms suit the "
          "model. A config without layers takes the model's neurons too.",
          name, layer));
    }
    if (factor == 1) continue;
    altered = true;
    report += fmt::format(
        "\n  The weights of {} are scaled by {:.3g}: its firing rate was {:.2g}, and is now "
        "{:.2g}.",
        layer, factor, before, after);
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
  if (kept.network.input.sum_events != config.network.input.sum_events) {
    throw InputError(fmt::format(
        "{} counts the events of a step (\"bins: sum\"), and the config does not.\n  Call "
        "keep_preprocessing() before making the trainer, or set input.bins yourself.",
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
