#include "train/inheritance.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "neurons/catalog.hpp"
#include "snn/error.hpp"
#include "train/class_match.hpp"

namespace snn {
namespace {

/// A layer's arrays by kind, such as "weight".
Parameters arrays_of(const std::string& layer, const Parameters& all) {
  Parameters own;
  const std::string prefix = layer + "/";
  for (auto at = all.lower_bound(prefix); at != all.end() && at->first.starts_with(prefix); ++at)
    own[at->first.substr(prefix.size())] = at->second;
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

/// Whether a layer's weights meet the neurons and the input that they were made for.
bool same_dynamics(const NetworkSpec& own, const LayerSpec& layer, const NetworkSpec& source,
                   const std::string& source_layer) {
  const auto coding = [](const InputSpec& input) {
    return std::tie(input.dt_ms, input.sum_events, input.kind, input.frames, input.mean,
                    input.deviation);
  };
  if (coding(own.input) != coding(source.input)) return false;
  for (std::size_t i = 0; i < source.layers.size(); ++i) {
    if (layer_name(source, i) != source_layer) continue;
    const NeuronSpec ours = complete(layer.neuron.value_or(own.neuron));
    const NeuronSpec theirs = complete(source.layers[i].neuron.value_or(source.neuron));
    // The other keys steer the gradient alone.
    const auto same = [&](const auto& entry) {
      const std::string& key = entry.first;
      return key.find("surrogate") != std::string::npos || key.ends_with("_grad") ||
             key == "learning_rate" || entry.second == theirs.values.at(key);
    };
    return ours.model == theirs.model && std::ranges::all_of(ours.values, same);
  }
  return false;
}

class Heir {
 public:
  Heir(const Model& own, const Model& source)
      : own_(own),
        source_(source),
        classes_(own, source),
        own_outputs_(first_output_layer(own.network)),
        source_outputs_(first_output_layer(source.network)) {}

  void take(std::size_t index, const std::string& source_layer) {
    const LayerSpec& spec = own_.network.layers[index];
    const std::string layer = layer_name(own_.network, index);
    const Parameters own = arrays_of(layer, own_.parameters);
    Parameters offered = arrays_of(source_layer, source_.parameters);
    if (!offered.empty() && has_other_classes(index, source_layer)) {
      if (!std::exchange(classes_described_, true)) notes += "\n  " + classes_.describe();
      if (!classes_.shares_any()) return;
      for (auto& [kind, array] : offered) {
        if (own.contains(kind)) array = classes_.merge(kind, own.at(kind), array).value_or(array);
      }
    }
    for (const auto& [kind, array] : own) {
      if (kind == "delay" && spec.delay && !spec.delay->learn) continue;
      const std::string name = fmt::format("{}/{}", layer, kind);
      if (const std::string why = obstacle(kind, own, offered); !why.empty()) {
        notes += fmt::format("\n  {} starts afresh{}: {}.", name,
                             spec.frozen ? ", though it is frozen" : "", why);
      } else {
        result.parameters[name] = offered.at(kind);
        taken.push_back(name);
      }
    }
    notes += changes(spec, layer, result.parameters, own, offered);
    if (!same_dynamics(own_.network, spec, source_.network, source_layer))
      result.altered.insert(layer);
  }

  /// Where no layer's channels are the outputs, the model's last weights fit only its own classes.
  [[nodiscard]] bool shifts_classes() const {
    if ((own_outputs_ && source_outputs_) || classes_.keeps_order()) return false;
    const std::vector<std::string> layers = layers_with_parameters(own_);
    return !layers.empty() && !arrays_of(layers.back(), result.parameters).empty();
  }
  [[nodiscard]] const ClassMatch& classes() const { return classes_; }

  Inheritance result;
  std::vector<std::string> taken;
  std::string notes;

 private:
  /// Whether both layers have a part for each output, and their outputs differ.
  [[nodiscard]] bool has_other_classes(std::size_t index, const std::string& source_layer) const {
    if (classes_.is_identity() || !own_outputs_ || !source_outputs_ || index < *own_outputs_)
      return false;
    for (std::size_t i = *source_outputs_; i < source_.network.layers.size(); ++i) {
      if (layer_name(source_.network, i) == source_layer) return true;
    }
    return false;
  }

  const Model& own_;
  const Model& source_;
  ClassMatch classes_;
  std::optional<std::size_t> own_outputs_;
  std::optional<std::size_t> source_outputs_;
  bool classes_described_ = false;
};

}  // namespace

Inheritance inherit(const Model& own, const Model& source, const std::string& name) {
  const std::vector<std::string> sources = layers_with_parameters(source);
  Heir heir(own, source);
  for (std::size_t i = 0, rank = 0; i < own.network.layers.size(); ++i) {
    if (arrays_of(layer_name(own.network, i), own.parameters).empty()) continue;
    const std::string& given_name = own.network.layers[i].name;
    heir.take(i, given_name.empty() && rank < sources.size() ? sources[rank] : given_name);
    ++rank;
  }
  if (heir.taken.empty()) {
    throw InputError(
        fmt::format("{}: none of its parameters fits the network{}\n"
                    "  Layers are matched by name, or without one in order. The model's are {}.",
                    name, heir.notes, fmt::join(sources, ", ")));
  }
  if (heir.shifts_classes()) {
    throw InputError(fmt::format(
        "{}: its classes differ from the data's, and its outputs cannot be reordered, because they "
        "are not the neurons of one last layer.\n  {}\n  End the network with a new dense layer, "
        "or "
        "give the last layer another name, so that it starts afresh.",
        name, heir.classes().describe()));
  }
  heir.result.report =
      fmt::format("Taken from {}: {}.{}", name, fmt::join(heir.taken, ", "), heir.notes);
  return std::move(heir.result);
}

}  // namespace snn
