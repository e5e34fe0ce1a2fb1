#include "train/start_from.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "common/program.hpp"
#include "snn/error.hpp"
#include "snn/simulator.hpp"

namespace snn::app {
namespace {

/// A layer's arrays by kind, such as "weight".
Parameters arrays_of(const std::string& layer, const Parameters& all) {
  Parameters own;
  for (const auto& [name, array] : all) {
    if (name.starts_with(layer + "/")) own[name.substr(layer.size() + 1)] = array;
  }
  return own;
}

std::vector<std::string> layers_with_parameters(const Model& model) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < model.network.layers.size(); ++i) {
    const std::string name = layer_name(model.network, i);
    if (!arrays_of(name, model.parameters).empty()) names.push_back(name);
  }
  return names;
}

/// Why the offered array of a kind cannot replace the layer's own; empty if it can.
std::string obstacle(const std::string& kind, const Parameters& own, const Parameters& offered) {
  if (!offered.contains(kind)) return "the model has none";
  if (offered.at(kind).shape != own.at(kind).shape) {
    return fmt::format("its shape is [{}], and the model's [{}]",
                       fmt::join(own.at(kind).shape, ", "),
                       fmt::join(offered.at(kind).shape, ", "));
  }
  // Weights and their gains, with any prefix, mean nothing without each other.
  const std::string prefix = kind.substr(0, kind.rfind('_') + 1);
  const std::string gain = prefix + "gain";
  if (kind == prefix + "weight" && own.contains(gain) != offered.contains(gain))
    return "weight_norm differs";
  return kind == gain ? obstacle(prefix + "weight", own, offered) : "";
}

/// What the config does to a layer that was taken, so that it no longer behaves as the model's.
std::string changes(const LayerSpec& spec, const std::string& layer, const Parameters& given,
                    const Parameters& own, const Parameters& offered) {
  const Parameters taken = arrays_of(layer, given);
  std::string text;
  for (const auto& [kind, array] : offered) {
    if (!taken.empty() && !own.contains(kind))
      text += fmt::format("\n  The model's {} is not used: {} has none here.", kind, layer);
  }
  for (const auto& [kind, array] : taken) {
    const bool synaptic = spec.synaptic_delay && kind.ends_with("synaptic_delay");
    if (!synaptic && kind != "delay") continue;
    const double limit =
        synaptic ? spec.synaptic_delay->max_ms : spec.delay.value_or(DelaySpec{}).max_ms;
    if (const float longest = std::ranges::max(array.values); longest > static_cast<float>(limit)) {
      text += fmt::format("\n  {}/{} reaches {:.4g} ms, and is cut to its max_ms of {:g}.", layer,
                          kind, longest, limit);
    }
    if (synaptic && !spec.frozen && !spec.synaptic_delay->width_ms) {
      text += fmt::format("\n  {}/{} is blurred again; to fine-tune it, set its width_ms to 0.",
                          layer, kind);
    }
  }
  return text;
}

/// The config says what the file does not. A network that only lends its parameters may have
/// another input.
ImportedModel import_for(const TrainOptions& options, const InputSpec& input, bool whole) {
  ImportOptions import = options.import;
  import.dt_ms = input.dt_ms;
  import.input_shape = input.shape;
  try {
    return import_model(options.start_from, import);
  } catch (const InputError&) {
    if (whole) throw;
    import.input_shape.reset();
    return import_model(options.start_from, import);
  }
}

std::string model_of_layer(const NetworkSpec& network, const std::string& name) {
  for (const LayerSummary& layer : summarize(network)) {
    if (layer.name == name) return layer.neuron;
  }
  return {};
}

}  // namespace

NetworkSpec starting_network(const TrainOptions& options, const InputSpec& input) {
  NetworkSpec network = import_for(options, input, true).model.network;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    LayerSpec& layer = network.layers[i];
    layer.name = layer_name(network, i);
    layer.neuron = layer.neuron.value_or(network.neuron);
  }
  return network;
}

Model starting_model(const TrainOptions& options, const InputSpec& input) {
  return import_for(options, input, false).model;
}

void start_from(const TrainOptions& options, Trainer& trainer) {
  const std::filesystem::path& path = options.start_from;
  const Checkpoint start = trainer.checkpoint();
  const auto [model, notes] = import_for(options, start.config.network.input, false);
  for (const std::string& note : notes) print_note(note);
  const std::vector<std::string> sources = layers_with_parameters(model);
  const NetworkSpec& network = start.config.network;
  std::vector<std::string> taken;
  Parameters given;
  std::string left;
  for (std::size_t i = 0, rank = 0; i < network.layers.size(); ++i) {
    const LayerSpec& spec = network.layers[i];
    const std::string layer = layer_name(network, i);
    const Parameters own = arrays_of(layer, start.parameters);
    if (own.empty()) continue;
    const std::string source =
        spec.name.empty() && rank < sources.size() ? sources[rank] : spec.name;
    const Parameters offered = arrays_of(source, model.parameters);
    ++rank;
    for (const auto& [kind, array] : own) {
      if (kind == "delay" && spec.delay && !spec.delay->learn) continue;
      const std::string name = fmt::format("{}/{}", layer, kind);
      if (const std::string why = obstacle(kind, own, offered); !why.empty()) {
        left += fmt::format("\n  {} starts afresh{}: {}.", name,
                            spec.frozen ? ", though it is frozen" : "", why);
      } else {
        given[name] = offered.at(kind);
        taken.push_back(name);
      }
    }
    left += changes(spec, layer, given, own, offered);
    const std::string ours = model_of_layer(network, layer);
    const std::string theirs = model_of_layer(model.network, source);
    if (ours != theirs && !ours.empty() && !theirs.empty() && given.contains(layer + "/weight")) {
      left += fmt::format(
          "\n  Warning: {} has {} neurons, but its weights were made for {} and are not rescaled. "
          "A config without layers takes the model's neurons too.",
          layer, ours, theirs);
    }
  }
  if (taken.empty()) {
    throw InputError(
        fmt::format("{}: none of its parameters fits the network{}\n"
                    "  Layers are matched by name, or without one in order. The model's are {}.",
                    path.string(), left, fmt::join(sources, ", ")));
  }
  trainer.initialize(given);
  print_note(fmt::format("Taken from {}: {}.{}", path.string(), fmt::join(taken, ", "), left));
}

}  // namespace snn::app
