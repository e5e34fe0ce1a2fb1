// `neuron:`, which both dialects read alike.
#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "io/yaml/dialects.hpp"
#include "neurons/catalog.hpp"
#include "snn/error.hpp"

namespace snn::yaml {
namespace {

/// A model or field that SLAYER lacks goes by Ranvier's word in both dialects.
std::string_view spelling(Dialect dialect, std::string_view ours, std::string_view slayers) {
  return dialect == Dialect::slayer && !slayers.empty() ? slayers : ours;
}

const NeuronModel& read_model(const Value& name, const std::string& fallback, Dialect dialect) {
  const auto models = neuron_models();
  if (!name) return *std::ranges::find(models, fallback, &NeuronModel::name);
  Keys names;
  for (const NeuronModel& model : models) {
    names.push_back(spelling(dialect, model.name, model.slayer_name));
  }
  return models[name.choice(names)];
}

/// A key of another model, where no model is named, most likely means that the name was left out.
void refuse_other_models(const Value& map, const Keys& keys, const NeuronModel& assumed,
                         Dialect dialect) {
  for (const NeuronModel& model : neuron_models()) {
    for (const NeuronField& field : model.fields) {
      const std::string_view key = spelling(dialect, field.key, field.slayer_key);
      if (!map[key] || std::ranges::find(keys, key) != keys.end()) continue;
      map[key].fail(fmt::format("unknown key for {} \"{}\"", keys[0],
                                spelling(dialect, assumed.name, assumed.slayer_name)),
                    fmt::format("Is \"{}: {}\" missing? Valid keys: {}.", keys[0],
                                spelling(dialect, model.name, model.slayer_name), join(keys)));
    }
  }
}

/// snnTorch and Norse give a leak as the share that is kept, which no key here means.
void refuse_decay_factors(const Value& map, const Keys& keys) {
  for (const auto& [factor, key] :
       {Synonym{"beta", "tau_voltage_ms"}, Synonym{"alpha", "tau_current_ms"}}) {
    if (!map[factor] || std::ranges::find(keys, key) == keys.end()) continue;
    map[factor].fail("unknown key", fmt::format("Give {}, which is -dt_ms / ln({}).", key, factor));
  }
}

double read_number(const Value& value, const NeuronField& field) {
  if (field.whole) return value.integer({field.lowest, field.highest});
  const std::string expected =
      fmt::format("a number from {:g} to {:g}", field.lowest, field.highest);
  return value.number({field.lowest, field.highest, expected});
}

/// A number or, where channels may differ, [lowest, highest].
void read_parameter(const Value& value, const NeuronField& field, NeuronSpec& neuron) {
  const std::string key(field.key);
  neuron.upper_values.erase(key);
  if (!value.is_list() || field.spread == Spread::none) {
    neuron.values[key] = read_number(value, field);
    return;
  }
  const std::vector<Value> ends = value.items();
  if (ends.size() != 2) {
    value.reject("a number, or [lowest, highest] for one that differs between channels");
  }
  if (read_number(ends[0], field) > read_number(ends[1], field)) {
    value.fail("the range runs backwards", "Write it as [lowest, highest].");
  }
  neuron.values[key] = read_number(ends[0], field);
  neuron.upper_values[key] = read_number(ends[1], field);
}

}  // namespace

NeuronSpec read_neuron(const Value& map, const NeuronSpec& inherited, Dialect dialect) {
  const Dialect other = dialect == Dialect::slayer ? Dialect::ranvier : Dialect::slayer;
  Keys keys{spelling(dialect, "model", "type")};
  if (map && !map.is_map()) {
    map.reject(
        fmt::format("a map such as {{{}: {}}}", keys[0], spelling(dialect, "loihi", "LOIHI")));
  }
  const Value name = map[keys[0]];
  const NeuronModel& model = read_model(name, inherited.model, dialect);

  std::vector<Synonym> synonyms{{spelling(other, "model", "type"), keys[0]}};
  for (const NeuronField& field : model.fields) {
    keys.push_back(spelling(dialect, field.key, field.slayer_key));
    synonyms.push_back({spelling(other, field.key, field.slayer_key), keys.back()});
  }
  for (const NeuronOption& option : model.options) keys.push_back(option.key);
  synonyms.insert(synonyms.end(), {{"tau", "tau_voltage_ms"},
                                   {"tau_mem", "tau_voltage_ms"},
                                   {"tau_syn", "tau_current_ms"},
                                   {"requires_grad", "learn_decays"},
                                   {"shared_param", "per_channel"}});
  refuse_decay_factors(map, keys);
  if (!name) refuse_other_models(map, keys, model, dialect);
  map.allow(keys, synonyms, &name);

  NeuronSpec neuron{.model = std::string(model.name)};
  if (neuron.model == inherited.model) neuron = inherited;
  for (const NeuronField& field : model.fields) {
    const Value value = map[spelling(dialect, field.key, field.slayer_key)];
    if (value) read_parameter(value, field, neuron);
  }
  for (const Value& entry : map.children()) {  // SpikingJelly's way to ask for a soft reset.
    if (entry.node().key == "v_reset" && !entry) neuron.options["reset"] = "soft";
  }
  for (const NeuronOption& option : model.options) {
    const Value value = map[option.key];
    if (!value) continue;
    neuron.options[std::string(option.key)] =
        option.words[option.is_flag() ? static_cast<std::size_t>(value.flag())
                                      : value.choice(option.words)];
  }
  try {
    derive_dynamics(neuron, {1.0, 1});  // Some values are wrong only in combination.
  } catch (const InputError& error) {
    map.fail(error.what());
  }
  return complete(neuron);
}

}  // namespace snn::yaml
