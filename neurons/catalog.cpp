#include "neurons/catalog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <string>

#include "core/number.hpp"
#include "core/ops/cells.hpp"
#include "neurons/cell_scan.hpp"
#include "neurons/models.hpp"
#include "neurons/own.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

template <class Items, class Member>
std::string list_of(const Items& items, Member member) {
  std::string text;
  for (const auto& item : items)
    text += fmt::format("{}{}", text.empty() ? "" : ", ", item.*member);
  return text;
}

double checked(const NeuronField& field, double value) {
  const bool in_range = value >= field.lowest && value <= field.highest;
  if (in_range && (!field.whole || value == std::floor(value))) return value;
  throw InputError(
      fmt::format("neuron {}{} is {}; give {} from {} to {}.", field.key,
                  field.slayer_key.empty() ? "" : fmt::format(" ({})", field.slayer_key), value,
                  field.whole ? "a whole number" : "a number", field.lowest, field.highest));
}

void complete_field(const NeuronField& field, const NeuronSpec& spec, NeuronSpec& result) {
  const std::string key(field.key);
  const double value =
      checked(field, spec.values.contains(key) ? spec.values.at(key) : field.fallback);
  result.values[key] = value;
  if (field.upper_fallback && !spec.values.contains(key))
    result.upper_values[key] = *field.upper_fallback;
  if (!spec.upper_values.contains(key)) return;
  if (field.spread == Spread::none || spec.upper_values.at(key) < value) {
    throw InputError(fmt::format("neuron {} cannot range from {} to {}.", key, value,
                                 spec.upper_values.at(key)));
  }
  result.upper_values[key] = checked(field, spec.upper_values.at(key));
}

template <class Map>
void refuse_unknown(const Map& given, const Map& known, const NeuronModel& model) {
  for (const auto& entry : given) {
    if (known.contains(entry.first)) continue;
    throw InputError(fmt::format(
        "unknown key \"{}\" for neuron model \"{}\". Valid numbers: {}. Valid options: {}.",
        entry.first, model.name, list_of(model.fields, &NeuronField::key),
        list_of(model.options, &NeuronOption::key)));
  }
}

template <class Model>
void derive_as(int index, const NeuronSpec& spec, const NeuronContext& context, Dynamics& out) {
  const auto constants = Model::derive(spec, context, out);
  static_assert(sizeof(constants) <= sizeof(out.constants));
  std::memcpy(out.constants.data(), &constants, sizeof(constants));
  out.model = index;
  out.voltage_gradient = HasVoltageAdjoint<Model>;
  out.state_words = sizeof(typename Model::template State<Scalar>) / sizeof(float);
  out.adjoint_words = sizeof(typename Model::template Adjoint<Scalar>) / sizeof(float);
}

std::vector<NeuronModel>& catalog() {
  static std::vector<NeuronModel> models = [] {
    std::vector<NeuronModel> list;
    ResponseModels::for_each([&]<class Model>(Model, int) {
      list.push_back({Model::keys(), Model::name, Model::slayer_name});
    });
    CellModels::for_each([&]<class Model>(Model, int) {
      if constexpr (requires { Model::keys(); }) list.push_back({Model::keys(), Model::name, {}});
    });
    return list;
  }();
  return models;
}

}  // namespace

int NeuronOption::of(const NeuronSpec& spec) const {
  const std::string& word = spec.options.at(std::string(key));
  const auto found = std::ranges::find(words, word);
  if (found != words.end()) return static_cast<int>(found - words.begin());
  throw InputError(
      fmt::format("neuron {} is \"{}\"; give one of {}.", key, word, fmt::join(words, ", ")));
}

std::span<const NeuronModel> neuron_models() { return catalog(); }

void add_to_catalog(NeuronModel model) { catalog().push_back(std::move(model)); }

const NeuronModel& neuron_model(std::string_view name) {
  const auto models = neuron_models();
  const auto model = std::ranges::find(models, name, &NeuronModel::name);
  if (model != models.end()) return *model;
  throw InputError(fmt::format("unknown neuron model \"{}\". Valid models: {}.", name,
                               list_of(models, &NeuronModel::name)));
}

NeuronSpec complete(const NeuronSpec& spec) {
  const NeuronModel& model = neuron_model(spec.model);
  NeuronSpec result{.model = spec.model};
  for (const NeuronField& field : model.fields) complete_field(field, spec, result);
  for (const NeuronOption& option : model.options) {
    const std::string key(option.key);
    result.options[key] =
        option.words[spec.options.contains(key) ? option.of(spec) : option.fallback];
  }
  refuse_unknown(spec.values, result.values, model);
  refuse_unknown(spec.upper_values, result.upper_values, model);
  refuse_unknown(spec.options, result.options, model);
  return result;
}

Dynamics derive_dynamics(const NeuronSpec& spec, const NeuronContext& context) {
  NeuronSpec whole = complete(spec);
  for (const auto& [key, upper] : whole.upper_values)
    whole.values[key] = (whole.values[key] + upper) / 2;
  Dynamics dynamics;
  dynamics.cell = true;
  if (derive_own(whole, context, dynamics)) return dynamics;
  // A response model may hand over to the cell model of its name.
  ResponseModels::for_each([&]<class Model>(Model, int index) {
    if (Model::name != whole.model) return;
    dynamics.cell = false;
    derive_as<Model>(index, whole, context, dynamics);
  });
  CellModels::for_each([&]<class Model>(Model, int index) {
    static_assert(Model::neuron_parameters <= ops::Cells::max_neuron_parameters);
    if (Model::name != whole.model || !dynamics.cell) return;
    dynamics.psp = cell_psp(context);
    dynamics.currents = Model::currents;
    derive_as<Model>(index, whole, context, dynamics);
    dynamics.fusable = Model::recurs && context.recurrent && dynamics.output == Output::spikes;
  });
  return dynamics;
}

Dynamics default_dynamics(std::string_view model) {
  return derive_dynamics({std::string(model)}, {.steps = 1});
}

}  // namespace snn
