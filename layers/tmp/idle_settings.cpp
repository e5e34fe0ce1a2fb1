#include "core/idle_settings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "core/input_keys.hpp"
#include "core/layer_keys.hpp"
#include "core/setting_names.hpp"
#include "core/spec.hpp"
#include "layers/registry.hpp"
#include "losses/registry.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

using IdleSettings = std::vector<IdleSetting>;

/// `neutral` is the value that asks for nothing.
template <class T>
void clear(IdleSettings& found, IdleSetting setting, T& value, const T& usual = {},
           const T& neutral = {}) {
  setting.changed = value != usual;
  if (value != neutral) found.push_back(std::move(setting));
  value = usual;
}

/// A map whose `selector` key, such as "type", says which of its other keys are used. Returns a
/// function that takes a key, its member of the spec, and the types that use it.
template <class Spec, class Type, class Names>
auto typed_section(IdleSettings& found, const std::string& path, Spec& spec,
                   const std::string& selector, Type type, const Names& names) {
  return [=, &found, &spec](std::string_view key, auto Spec::* member,
                            std::initializer_list<Type> users) {
    if (std::ranges::count(users, type) > 0) return;
    std::vector<std::string_view> words;
    for (const Type user : users) words.push_back(names[static_cast<std::size_t>(user)]);
    clear(found,
          {fmt::format("{}.{}", path, key),
           fmt::format("the {} is {}, and {} is for {}", selector,
                       names[static_cast<std::size_t>(type)], key, fmt::join(words, ", ")),
           fmt::format("Remove it, or set {}.{} to {}.", path, selector, words.front()),
           {fmt::format("{}.{}", path, selector)}},
          spec.*member, Spec{}.*member);
  };
}

void clear_loss(LossSpec& loss, IdleSettings& found) {
  using enum LossType;
  const auto key = typed_section(found, "training.loss", loss, "type", loss.type, loss_names());
  const auto with_region = {num_spikes, prob_spikes, spike_rate, spike_max, cross_entropy, mse};
  key("start_ms", &LossSpec::start_ms, with_region);
  key("stop_ms", &LossSpec::stop_ms, with_region);
  key("true_count", &LossSpec::true_count, {num_spikes});
  key("false_count", &LossSpec::false_count, {num_spikes});
  key("window_ms", &LossSpec::window_ms, {prob_spikes});
  key("true_rate", &LossSpec::true_rate, {spike_rate});
  key("false_rate", &LossSpec::false_rate, {spike_rate});
  key("moving_window_ms", &LossSpec::moving_window_ms, {spike_rate, spike_max});
  key("confidence", &LossSpec::confidence, {spike_max});
  key("over_time", &LossSpec::over_time, {cross_entropy});
  key("tau_ms", &LossSpec::tau_ms, {van_rossum});
  key("length_ms", &LossSpec::length_ms, {van_rossum});
  key("order", &LossSpec::order, {van_rossum});
  key("true_ms", &LossSpec::true_ms, {first_spike});
  key("false_ms", &LossSpec::false_ms, {first_spike});
  key("reduction", &LossSpec::reduction,
      {spike_rate, spike_max, van_rossum, cross_entropy, mse, first_spike});
  if (loss.type == cross_entropy || loss.confidence == Confidence::softmax) return;
  clear(found,
        {"training.loss.logit_scale",
         "this loss has no softmax",
         "Remove it, or use cross_entropy, or spike_max with \"confidence: softmax\".",
         {"training.loss.type", "training.loss.confidence"}},
        loss.logit_scale, 1.0, 1.0);
}

void clear_optimizer(OptimizerSpec& spec, IdleSettings& found) {
  using enum OptimizerType;
  const auto key =
      typed_section(found, "training.optimizer", spec, "type", spec.type, optimizer_names);
  key("momentum", &OptimizerSpec::momentum, {sgd});
  key("beta1", &OptimizerSpec::beta1, {adam, adamw, nadam});
  key("beta2", &OptimizerSpec::beta2, {adam, adamw, nadam});
  key("epsilon", &OptimizerSpec::epsilon, {adam, adamw, nadam});
  key("amsgrad", &OptimizerSpec::amsgrad, {adam, adamw, nadam});
}

void clear_schedule(ScheduleSpec& spec, IdleSettings& found) {
  const auto key =
      typed_section(found, "training.schedule", spec, "type", spec.type, schedule_names);
  key("every_epochs", &ScheduleSpec::every_epochs, {ScheduleType::step});
  key("factor", &ScheduleSpec::factor, {ScheduleType::step});
  key("final_learning_rate", &ScheduleSpec::final_learning_rate, {ScheduleType::cosine});
}

void clear_generator(GeneratorSpec& spec, IdleSettings& found) {
  const auto key = typed_section(found, "data.generate", spec, "type", spec.type, generator_names);
  key("density", &GeneratorSpec::density, {Generator::random});
  key("span_ms", &GeneratorSpec::span_ms, {Generator::timing});
  key("repeats", &GeneratorSpec::repeats, {Generator::timing});
  key("jitter_ms", &GeneratorSpec::jitter_ms, {Generator::timing});
  key("noise_spikes", &GeneratorSpec::noise_spikes, {Generator::timing});
}

void clear_images(ImageSpec& spec, IdleSettings& found) {
  const auto key =
      typed_section(found, "data.images", spec, "encoding", spec.encoding, encoding_names);
  key("threshold", &ImageSpec::threshold, {ImageEncoding::camera});
  key("amplitude_px", &ImageSpec::amplitude_px, {ImageEncoding::camera});
  key("max_rate", &ImageSpec::max_rate, {ImageEncoding::rate});
  key("seed", &ImageSpec::seed, {ImageEncoding::rate});
}

IdleSetting for_recordings(std::string key, const DataSpec& data) {
  return {std::move(key),
          fmt::format("it is for recordings, and the data is {}",
                      data.generate ? "generated" : "still images"),
          "Remove it.",
          {"data.generate", "data.images"},
          true};
}

void clear_data(DataSpec& data, IdleSettings& found) {
  if (data.generate) clear_generator(*data.generate, found);
  if (data.images) clear_images(*data.images, found);
  if (data.generate || data.images) {
    clear(found, for_recordings("data.slice_stride_ms", data), data.slice_stride_ms);
    clear(found, for_recordings("data.slice", data), data.slice);
    clear(found, for_recordings("data.clip_unit", data), data.clip_unit);
  }
  if (data.generate) clear(found, for_recordings("data.name", data), data.name);
  if (data.slice) return;
  clear(found,
        {"data.slice_stride_ms",
         "data.slice is false",
         "Remove it, or set data.slice to true.",
         {"data.slice"}},
        data.slice_stride_ms);
}

void clear_augment(Config& config, IdleSettings& found) {
  AugmentSpec& augment = config.training.augment;
  if (config.network.input.shape.height == 1) {
    const auto needs_rows = [](const std::string& key) {
      return IdleSetting{
          "training.augment." + key, "the input has one row", "Remove it.", {"input.shape"}};
    };
    clear(found, needs_rows("flip_y"), augment.flip_y);
    clear(found, needs_rows("rotate_degrees"), augment.rotate_degrees);
  }
  const DataSpec& data = config.data;
  if (augment.stretch > 0 || !(data.generate || data.images || data.slice)) return;
  clear(found,
        {"training.augment.crop",
         "slices, images and generated samples are never longer than the input",
         "Remove it.",
         {"data", "training.augment.stretch"}},
        augment.crop);
}

/// The fields that only code can set on a layer of the wrong type: YAML has no such keys.
void clear_layer(LayerSpec& layer, std::size_t index, IdleSettings& found) {
  const LayerKeys keys(layer.type);
  const LayerSpec usual;
  const auto key = [&](std::string_view name, auto LayerSpec::* member) {
    if (keys.has(name) || layer.*member == usual.*member) return;
    clear(found,
          {fmt::format("layers.{}.{}", index, name),
           fmt::format("a layer of type {} does not use it", to_string(layer.type)),
           "Remove it.",
           {}},
          layer.*member, usual.*member, usual.*member);
  };
  key("stride", &LayerSpec::stride);
  key("padding", &LayerSpec::padding);
  key("dilation", &LayerSpec::dilation);
  key("groups", &LayerSpec::groups);
  key("weight_scale", &LayerSpec::weight_scale);
  key("weight", &LayerSpec::weight);
  key("weight_norm", &LayerSpec::weight_norm);
  key("weight_bits", &LayerSpec::weight_bits);
  key("probability", &LayerSpec::probability);
  key("length_ms", &LayerSpec::length_ms);
  key("norm", &LayerSpec::norm);
  key("synaptic_delay", &LayerSpec::synaptic_delay);
  key("recurrent_weight_scale", &LayerSpec::recurrent_weight_scale);
  key("bias", &LayerSpec::bias);
  key("winners", &LayerSpec::winners);
  key("self_excitation", &LayerSpec::self_excitation);
  key("whole_current", &LayerSpec::whole_current);
}

bool learns(const NeuronSpec& neuron) {
  return std::ranges::any_of(neuron.options, [](const auto& option) {
    return option.first.starts_with("learn") && option.second == "true";
  });
}

/// The keys that say how a neuron learns, where it does not. A value that equals that of
/// `inherited` may have come from there.
void clear_learning(NeuronSpec& neuron, const std::string& path, const NeuronSpec& inherited,
                    IdleSettings& found) {
  const auto key = [&]<class T>(const std::string& name, std::map<std::string, T>& own,
                                const std::map<std::string, T>& other, const T& off) {
    if (!own.contains(name) || (other.contains(name) && other.at(name) == own.at(name))) return;
    clear(found,
          {fmt::format("{}.{}", path, name),
           fmt::format("the {} neurons learn none of their values", neuron.model),
           "Remove it, or turn on a key such as learn_decays or learn_threshold.",
           {"neuron", "layers"}},
          own.at(name), off, off);
  };
  key("learning_rate", neuron.values, inherited.values, 0.0);
  if (neuron.upper_values.empty())
    key("per_channel", neuron.options, inherited.options, std::string("false"));
}

void clear_network(NetworkSpec& network, IdleSettings& found) {
  const bool any_learns = std::ranges::any_of(network.layers, [&](const LayerSpec& layer) {
    return learns(layer.neuron.value_or(network.neuron));
  });
  if (!any_learns && !learns(network.neuron)) clear_learning(network.neuron, "neuron", {}, found);
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    LayerSpec& layer = network.layers[i];
    clear_layer(layer, i, found);
    if (layer.neuron && !learns(*layer.neuron))
      clear_learning(*layer.neuron, fmt::format("layers.{}.neuron", i), network.neuron, found);
  }
}

/// A parameter's own learning rate is applied as a multiple of the optimizer's.
void clear_own_rates(NetworkSpec& network, IdleSettings& found) {
  const auto own_rate = [](const std::string& path) {
    return IdleSetting{path + ".learning_rate",
                       "nothing learns while training.optimizer.learning_rate is 0",
                       "To keep the weights nearly as they are, give the optimizer a tiny rate.",
                       {"training.optimizer.learning_rate"}};
  };
  const auto clear_neuron = [&](NeuronSpec& neuron, const std::string& path) {
    if (neuron.values.contains("learning_rate"))
      clear(found, own_rate(path), neuron.values.at("learning_rate"));
  };
  clear_neuron(network.neuron, "neuron");
  const double usual = SynapticDelaySpec{}.learning_rate;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    LayerSpec& layer = network.layers[i];
    if (layer.neuron) clear_neuron(*layer.neuron, fmt::format("layers.{}.neuron", i));
    if (!layer.synaptic_delay) continue;
    clear(found, own_rate(fmt::format("layers.{}.synaptic_delay", i)),
          layer.synaptic_delay->learning_rate, usual, usual);
  }
}

/// The settings of `training` that need a certain kind of layer.
void clear_training(const NetworkSpec& network, TrainingSpec& training, IdleSettings& found) {
  bool responses = false;
  bool penalized = false;
  bool previous_is_penalized = false;
  for (const LayerSpec& layer : network.layers) {
    if (!has_neurons(layer.type)) continue;
    const std::string model = layer.neuron.value_or(network.neuron).model;
    responses = responses || model == "srm" || model == "loihi";
    penalized = penalized || previous_is_penalized;
    previous_is_penalized = !is_pooling(layer.type) && model != "none" && model != "readout";
  }
  if (!responses) {
    clear(found,
          {"training.gradient_kernel",
           "it is for srm and loihi neurons, and the network has none",
           "Remove it.",
           {"neuron", "layers"}},
          training.gradient_kernel);
  }
  if (!penalized) {
    clear(found,
          {"training.rate_penalty.weight",
           "the penalty is for hidden layers that fire, and the network has none",
           "Remove rate_penalty.",
           {"neuron", "layers"}},
          training.rate_penalty.weight);
  }
}

}  // namespace

std::vector<IdleSetting> clear_idle_settings(Config& config) {
  IdleSettings found;
  clear_network(config.network, found);
  if (config.training.optimizer.learning_rate == 0) clear_own_rates(config.network, found);
  clear_data(config.data, found);
  clear_training(config.network, config.training, found);
  clear_augment(config, found);
  clear_loss(config.training.loss, found);
  clear_optimizer(config.training.optimizer, found);
  clear_schedule(config.training.schedule, found);
  return found;
}

std::vector<IdleSetting> idle_preprocessing(const Config& config) {
  IdleSettings found;
  if (!config.data.generate && !config.data.images) return found;
  for_each_recording_key(
      config.network.input, InputSpec{},
      [&](std::string_view key, const auto& value, const auto& usual) {
        if (value != usual)
          found.push_back(for_recordings(fmt::format("input.{}", key), config.data));
      });
  return found;
}

void refuse_idle_settings(Config config) {
  for (const IdleSetting& setting : clear_idle_settings(config)) {
    if (setting.changed) throw InputError(fmt::format("{}.\n  {}", setting.text(), setting.remedy));
  }
}

}  // namespace snn
