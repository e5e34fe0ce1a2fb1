// The group `neuron` of a layer.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/spec.hpp"
#include "deploy/net/net.hpp"
#include "deploy/net/read_layer.hpp"
#include "neurons/catalog.hpp"
#include "snn/error.hpp"

namespace snn::net {
namespace {

using exchange::DraftLayer;
using exchange::is_uniform;

/// The first model that declares the group's type, and fires if its neurons do. Empty if none does.
std::string model_of(const LayerGroup& group) {
  std::string type = group.text("neuron/type");
  if (type == "LOIHI") type = cuba_type;
  const bool fires =
      !(type == cuba_type && group.number("neuron/vThMant", 0) >= unreachable_threshold) &&
      !(type == sigma_delta_type && group.number("neuron/sigma_output", 0) != 0);
  for (const NeuronModel& model : neuron_models()) {
    const Dynamics dynamics = default_dynamics(model.name);
    if (!type.empty() && dynamics.net.type == type && !dynamics.net.slayer &&
        dynamics.fires() == fires)
      return std::string(model.name);
  }
  return {};
}

/// The keys are a period and a decay, but what is played are the file's own integers.
void read_rotation(const LayerGroup& group, DraftLayer& layer, NeuronSpec& neuron) {
  std::vector<double> cosines = group.by_channel("neuron/cosDecay", 4096);
  std::vector<double> sines = group.by_channel("neuron/sinDecay", 4096);
  const std::size_t count = std::max(cosines.size(), sines.size());
  cosines.resize(count, double{cosines.front()});
  sines.resize(count, double{sines.front()});
  std::vector<double> periods;
  std::vector<double> decays;
  for (std::size_t c = 0; c < count; ++c) {
    // A pair that rounding has made longer than 4095 would be cut, and round to other integers.
    const double slack = 4096 * std::hypot(cosines[c], sines[c]) > 4095 ? 0.49 / 4096 : 0;
    cosines[c] = std::max(cosines[c] - slack, 0.0);
    sines[c] -= slack;
    periods.push_back(std::max(4.0, 2 * std::numbers::pi / std::atan2(sines[c], cosines[c])));
    decays.push_back(1 - std::hypot(cosines[c], sines[c]));
    layer.arrays["cos_decay"].values.push_back(static_cast<float>(cosines[c]));
    layer.arrays["sin_decay"].values.push_back(static_cast<float>(sines[c]));
  }
  neuron.values["period"] = std::ranges::min(periods);
  neuron.values["decay"] = std::ranges::min(decays);
  if (is_uniform(cosines) && is_uniform(sines)) return;
  neuron.upper_values["period"] = std::ranges::max(periods);
  neuron.upper_values["decay"] = std::ranges::max(decays);
}

void read_bias(const LayerGroup& group, const std::string& model, DraftLayer& layer) {
  if (!group.is_biased() || layer.spec.type == LayerType::input) return;
  const std::vector<double> bias = group.by_channel("bias", lava_scale);
  const Dynamics dynamics = default_dynamics(model);
  const NetForm::Bias target =
      dynamics.output == Output::current ? NetForm::Bias::current : dynamics.net.bias;
  if (target == NetForm::Bias::voltage) {
    layer.set_parameter(dynamics.sends_changes ? "bias" : "voltage_bias", bias);
  } else if (target == NetForm::Bias::current && !is_pooling(layer.spec.type)) {
    layer.set_bias(bias);
  } else {
    group.refuse(fmt::format("biases for {} neurons", model));
  }
}

void read_options(const LayerGroup& group, NeuronSpec& neuron) {
  if (default_dynamics(neuron.model).sends_changes) {
    neuron.options["raise_threshold"] = "false";
    if (group.has("neuron/activation") && group.text("neuron/activation") != "relu")
      group.refuse(fmt::format("the activation \"{}\"", group.text("neuron/activation")));
  } else if (group.number("neuron/gradedSpike", 0) != 0) {
    neuron.options["graded_spike"] = "true";
  }
  neuron.options["delay_shift"] = "false";
}

void read_keys(const LayerGroup& group, DraftLayer& layer, NeuronSpec& neuron) {
  const NeuronSpec keys = complete({neuron.model});
  if (keys.values.contains("threshold")) {
    layer.set_parameter("threshold", group.by_channel("neuron/vThMant", lava_scale));
    read_options(group, neuron);
  }
  if (keys.values.contains("threshold_step"))
    neuron.values["threshold_step"] = group.numbers("neuron/vThStep").front() / lava_scale;
  for (const auto& [dataset, key] : decay_names) {
    if (keys.values.contains(key))
      layer.set_parameter(key, group.by_channel(fmt::format("neuron/{}", dataset), 4096));
  }
  const bool resonates = keys.values.contains("period");
  if (resonates) read_rotation(group, layer, neuron);
  if (layer.arrays.contains("weight") && resonates != layer.arrays.contains("imag_weight"))
    group.refuse(resonates ? "resonators without complex weights"
                           : "complex weights without resonators");
  if (layer.spec.type == LayerType::input && is_spiking_cuba(default_dynamics(neuron.model))) {
    neuron.values["current_decay"] = 1;
    neuron.upper_values.erase("current_decay");
  }
}

}  // namespace

void read_slayer_neuron(const LayerGroup& group, const InputSpec& input, DraftLayer& layer) {
  const auto model = std::ranges::find(neuron_models(), "LOIHI", &NeuronModel::slayer_name);
  NeuronSpec neuron{.model = std::string(model->name)};
  for (const NeuronField& field : model->fields) {
    const std::string key = fmt::format("neuron/{}", field.slayer_key);
    // Without these three a default would be a guess at how the network behaves.
    const bool needed = key == "neuron/vThMant" || key.ends_with("Decay");
    if (!needed && !group.has(key)) continue;
    const std::vector<double> values = group.numbers(key);
    if (!is_uniform(values))
      group.refuse(fmt::format("a different {} for each neuron", field.slayer_key));
    neuron.values.emplace(field.key, values.front());
  }
  try {
    // SLAYER stores scaleRho after dividing it by the peak of the PSP kernel.
    const Dynamics dynamics = derive_dynamics(neuron, {input.dt_ms, input.steps});
    if (const auto scale = neuron.values.find("surrogate_scale"); scale != neuron.values.end())
      scale->second *= std::ranges::max(dynamics.psp);
  } catch (const InputError& error) {
    group.refuse(error.what());
  }
  layer.spec.neuron = neuron;
}

void read_lava_neuron(const LayerGroup& group, DraftLayer& layer) {
  if (!group.has("neuron")) {
    layer.spec.neuron = NeuronSpec{"affine", {}, {{"dynamics", "false"}}};
    read_bias(group, "none", layer);
    return;
  }
  const std::string model = model_of(group);
  if (model.empty()) {
    group.refuse(fmt::format("{} neurons", group.text("neuron/type")));
    return;
  }
  NeuronSpec& neuron = layer.spec.neuron.emplace(NeuronSpec{model});
  read_keys(group, layer, neuron);
  read_bias(group, model, layer);
  if (group.number("neuron/weight_exp", 0) != 0) group.refuse("a weight_exp");
  if (group.number("neuron/wgtExp", 0) != 0 || group.number("neuron/refDelay", 1) != 1)
    group.note("its wgtExp and refDelay have no effect, as in netx.");
  try {
    derive_dynamics(neuron, {1, 1});
  } catch (const InputError& error) {
    group.refuse(error.what());
  }
}

}  // namespace snn::net
