#include "neurons/own.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <string>

#include "neurons/cell.hpp"
#include "snn/error.hpp"
#include "snn/neuron.hpp"

namespace snn {
namespace {

constexpr NeuronOption learn{"learn"};

struct Registered {
  std::span<const NeuronKey> keys;
  int states;
  detail::OwnScan forward, backward;
};

std::map<std::string, Registered>& registry() {
  static std::map<std::string, Registered> models;
  return models;
}

/// Names become YAML keys and parts of HDF5 paths.
bool is_plain(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz_0123456789";
  return !name.empty() && name.find_first_not_of(allowed) == std::string_view::npos;
}

void check_keys(std::string_view model, std::span<const NeuronKey> keys) {
  // The neuron's own options, and the layer's other parameters.
  std::set<std::string_view> taken{"model",  "type", "learn", "per_channel", "learning_rate",
                                   "weight", "gain", "bias",  "mean",        "delay"};
  for (const NeuronKey& key : keys) {
    if (!is_plain(key.name) || !taken.insert(key.name).second) {
      throw InputError(fmt::format(
          "neuron model \"{}\" cannot have a key \"{}\".\n  Give it a name of a-z, 0-9 and _ that "
          "is not in use: neither another key's, nor model, type, learn, per_channel, "
          "learning_rate, weight, gain, bias, mean or delay.",
          model, key.name));
    }
    if (key.fallback >= key.lowest && key.fallback <= key.highest) continue;
    throw InputError(
        fmt::format("neuron model \"{}\": the default of {}, {}, is not from {} to {}.", model,
                    key.name, key.fallback, key.lowest, key.highest));
  }
}

}  // namespace

void detail::add_neuron(const char* name, std::span<const NeuronKey> keys, int states,
                        OwnScan forward, OwnScan backward) {
  const auto known = registry().find(name);
  if (known != registry().end() && known->second.keys.data() == keys.data()) {
    if (forward.gpu != nullptr) known->second = {keys, states, forward, backward};
    return;
  }
  if (!is_plain(name) || std::ranges::count(neuron_models(), name, &NeuronModel::name) > 0) {
    throw InputError(
        fmt::format("a neuron model cannot be named \"{}\".\n  Give a name of a-z, 0-9 and _ that "
                    "no other has.",
                    name));
  }
  check_keys(name, keys);
  NeuronModel model{{{}, {learn, per_channel}}, name, {}};
  for (const NeuronKey& key : keys)
    model.fields.push_back({key.name, key.fallback, key.lowest, key.highest, Spread::random});
  model.fields.push_back(neuron_parameter_learning_rate);
  add_to_catalog(std::move(model));
  registry()[name] = {keys, states, forward, backward};
}

bool derive_own(const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
  const auto found = registry().find(spec.model);
  if (found == registry().end()) return false;
  const auto& [keys, states, forward, backward] = found->second;
  const detail::OwnModel constants{found->first.c_str(), forward, backward,
                                   static_cast<float>(context.dt_ms)};
  static_assert(sizeof(constants) <= sizeof(out.constants));
  std::memcpy(out.constants.data(), &constants, sizeof(constants));
  out.model = detail::OwnModel::index;
  out.state_words = out.adjoint_words = states;
  out.psp = cell_psp(context);
  out.threshold_input = 1;
  out.fusable = context.recurrent;
  for (const NeuronKey& key : keys) {
    out.neuron_parameters.push_back(
        {key.name, spec.values.at(key.name), key.learnable && learn.of(spec) != 0,
         static_cast<float>(key.lowest), static_cast<float>(key.highest)});
  }
  return true;
}

}  // namespace snn
