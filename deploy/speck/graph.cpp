// Moves a chain of layers between `speck` neurons and other integrate-and-fire neurons: to convert
// it, to write it as NIR, and to read that back.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "deploy/exchange/chain.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/leaky.hpp"
#include "deploy/nir/nir.hpp"
#include "deploy/speck/speck.hpp"
#include "layers/registry.hpp"
#include "neurons/speck.hpp"

namespace snn {
namespace speck {
namespace {

using exchange::DraftLayer;
using exchange::Findings;
using exchange::is_all;

/// The metadata that says what the IF nodes are, which NIR cannot.
std::string neuron_key() { return std::string(nir::metadata_prefix) + "neuron"; }

bool is_own(const ResolvedLayer& layer) {
  return layer.dynamics && layer.spec.neuron->model == Speck::name;
}

/// The numbers of one core, which need not be integers yet.
struct CoreNumbers {
  std::vector<double> weights;
  std::vector<double> biases;  ///< One for each channel.
  double threshold = 1;
};

std::optional<exchange::Leaky> integrator_of(const ResolvedLayer& layer, Findings& findings) {
  if (is_own(layer)) {
    exchange::Leaky own{.threshold = {{layer.thresholds.front()}}};
    if (const auto biases = exchange::biases_of(layer).current; !biases.empty())
      own.current_bias = {biases};
    return own;
  }
  Findings trial;
  std::optional<exchange::Leaky> leaky = exchange::leaky_form(layer, trial);
  if (!leaky || !trial.clean() || !leaky->fires) {
    findings.problem(layer, exchange::describe_neurons(layer));
    return std::nullopt;
  }
  const auto by_channel = [&](const exchange::Numbers* numbers) {
    return std::ssize(numbers->values) <= layer.summary.shape.channels;
  };
  const char* obstacle = nullptr;
  if (!std::ranges::all_of(std::array{&leaky->gain, &leaky->bias, &leaky->threshold}, by_channel))
    obstacle = "neurons that differ within a channel";
  if (std::ranges::min(leaky->threshold.values) <= 0) obstacle = "a threshold that is not positive";
  if (!is_all(leaky->current_decay.values, 1) || !is_all(leaky->voltage_decay.values, 0))
    obstacle = "neurons with a leak or a synaptic current";
  if (obstacle == nullptr) return leaky;
  findings.problem(layer, obstacle);
  return std::nullopt;
}

/// A core has one threshold, so a channel with another gets other weights. `input_factor` is the
/// weight of the pools before the layer.
CoreNumbers numbers_of(const ResolvedLayer& layer, const exchange::Leaky& leaky,
                       double input_factor) {
  const int channels = layer.summary.shape.channels;
  const std::vector<float>& weights = layer.values("weight");
  const std::size_t each = weights.size() / channels;
  CoreNumbers core{{weights.begin(), weights.end()}, {}, leaky.threshold.values.front()};
  for (int c = 0; c < channels; ++c) {
    const double factor = core.threshold / leaky.threshold.at(c, channels);
    const double gain = factor * leaky.gain.at(c, channels);
    for (std::size_t i = c * each; i < (c + 1) * each; ++i) core.weights[i] *= gain * input_factor;
    core.biases.push_back(gain * leaky.current_bias.at(c, channels) +
                          factor * leaky.bias.at(c, channels));
  }
  return core;
}

/// The largest that keeps weights and biases within 8 bits, and the threshold within 16.
double largest_scale(const CoreNumbers& core) {
  double scale = max_int16 / core.threshold;
  for (const std::vector<double>* numbers : {&core.weights, &core.biases}) {
    for (const double x : *numbers) {
      if (x != 0) scale = std::min(scale, (x < 0 ? -128 : 127) / x);
    }
  }
  return scale;
}

/// Makes the same chain with other neurons, and with sums for pools.
class Rebuilder {
 public:
  /// Without `rescale`, the numbers must be the chip's already.
  Rebuilder(NeuronSpec neuron, bool rescale, Findings& findings)
      : neuron_(std::move(neuron)), rescale_(rescale), findings_(findings) {}

  Model rebuild(const Model& model, const std::vector<ResolvedLayer>& layers) {
    exchange::require_chain(layers, findings_);
    std::vector<DraftLayer> drafts;
    for (const ResolvedLayer& layer : layers) {
      DraftLayer& draft = drafts.emplace_back(exchange::outline(layer));
      const LayerType type = layer.spec.type;
      if (!layer.unknown.empty() || exchange::is_passive(layer)) continue;
      if (type == LayerType::pool || type == LayerType::avg_pool) {
        set_pool(layer, draft.spec);
      } else if (type != LayerType::conv && type != LayerType::dense) {
        findings_.problem(layer, fmt::format("the layer type {}", to_string(layer.summary.type)));
      } else if (const auto leaky = integrator_of(layer, findings_)) {
        set_core(layer, numbers_of(layer, *leaky, std::exchange(pooled_, 1)), draft);
      }
    }
    if (!findings_.clean()) return model;
    Model frame = model;
    frame.network = {model.network.input, {}, {}};
    return exchange::finish(std::move(frame), std::move(drafts));
  }

 private:
  void set_pool(const ResolvedLayer& layer, LayerSpec& spec) {
    if (exchange::has_state(layer))
      findings_.problem(layer, "a pool with neurons; give it \"neuron: {model: none}\"");
    if (!exchange::tiles(layer.descriptor->y) || !exchange::tiles(layer.descriptor->x))
      findings_.problem(layer, "a pool whose windows do not tile its input");
    if (!rescale_ && !exchange::has_state(layer) && layer.spec.weight != 1)
      findings_.problem(layer, "a pool that is not a plain sum");
    pooled_ *= *layer.spec.weight;
    spec.neuron = NeuronSpec{"none"};
    spec.weight = 1;
  }

  void set_core(const ResolvedLayer& layer, CoreNumbers core, DraftLayer& draft) {
    const double largest = largest_scale(core);
    if (!rescale_ && largest < 1 - 1e-6) findings_.problem(layer, "a bias of more than 8 bits");
    const double scale = rescale_ ? largest : 1;
    const double threshold = std::rint(scale * core.threshold);
    if (threshold < 1) findings_.problem(layer, "weights of over 254 thresholds");
    for (const double w : core.weights)
      draft.arrays["weight"].values.push_back(static_cast<float>(std::rint(scale * w)));
    for (double& bias : core.biases) bias = std::rint(scale * bias);
    draft.set_bias(core.biases);
    draft.spec.neuron = neuron_;
    draft.spec.neuron->values["threshold"] = threshold;
  }

  NeuronSpec neuron_;
  bool rescale_;
  Findings& findings_;
  double pooled_ = 1;  ///< The product of the pools' weights since the last core.
};

}  // namespace

bool has_own_neurons(const NetworkSpec& network) {
  return std::ranges::any_of(network.layers, [&](const LayerSpec& layer) {
    return has_neurons(layer.type) && layer.neuron.value_or(network.neuron).model == Speck::name;
  });
}

Model quantize(const Model& model, Findings& findings) {
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  std::vector<std::string> changed;
  for (const ResolvedLayer& layer : layers) {
    if (exchange::has_state(layer) && !is_own(layer)) changed.push_back(layer.name());
  }
  if (!changed.empty()) {
    findings.note(fmt::format(
        "The neurons of {} now subtract their threshold, may fire several times in a step, and "
        "sink no lower than minus their threshold.",
        fmt::join(changed, ", ")));
  }
  return Rebuilder({std::string(Speck::name)}, true, findings).rebuild(model, layers);
}

exchange::Document write(const Model& model, Target target, Findings& findings) {
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  if (target == Target::speck) check_fit(model, findings);
  for (const ResolvedLayer& layer : layers) {
    if (exchange::has_state(layer) && !is_own(layer)) {
      findings.problem(layer, exchange::describe_neurons(layer));
      findings.advise(
          "Train it with \"neuron: {model: speck}\", or convert if and sj_if neurons "
          "with --target speck --quantize.");
    } else if (exchange::is_biased(layer)) {
      findings.note("Speck adds a bias at each tick of its slow clock, so set that to the step.");
    }
  }
  if (!findings.clean()) {  // Only for what else it finds.
    Rebuilder({std::string(Speck::name)}, true, findings).rebuild(model, layers);
    return {};
  }
  const Model plain =
      Rebuilder({"if", {}, {{"reset", "subtract"}}}, false, findings).rebuild(model, layers);
  if (!findings.clean()) return {};
  Findings of_graph;  // Its notes are for readers other than Sinabs.
  exchange::Document document = nir::write(plain, {.subtracting_reset = true}, of_graph);
  of_graph.refuse("NIR cannot hold this network");
  document.add_text(neuron_key(), std::string(Speck::name));
  findings.note(fmt::format(
      "Sinabs gives these spikes on events in bins of {:g} ms. Other readers of NIR fire at most "
      "once in a step. The chip itself has no steps, so no stepped simulator matches it to the "
      "bit.",
      model.network.input.dt_ms));
  if (const InputSpec& input = model.network.input; !input.takes_numbers() && !input.sum_events) {
    findings.note(
        "Warning: the model merges an input's events within a step, and the chip takes each.\n  "
        "Train it with \"bins: sum\".");
  }
  return document;
}

ImportedModel restore(const hdf5::File& file, ImportedModel graph) {
  if (!file.has(neuron_key())) return graph;
  if (file.read_text(neuron_key()) != Speck::name) file.fail(neuron_key(), "holds an unknown word");
  Findings findings;
  graph.model = Rebuilder({std::string(Speck::name)}, false, findings)
                    .rebuild(graph.model, resolve_layers(graph.model));
  findings.refuse(file.path().string() + ": this is no longer a graph of speck neurons");
  return graph;
}

}  // namespace speck

ImportedModel quantize_for_speck(const Model& model) {
  exchange::Findings findings;
  Model converted = speck::quantize(model, findings);
  findings.refuse("this network cannot be converted to Speck's integers");
  return {std::move(converted), findings.notes()};
}

}  // namespace snn
