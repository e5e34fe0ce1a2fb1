// Settings that have no effect because of other settings, and defaults that depend on others.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <type_traits>
#include <utility>

#include "io/settings/checks.hpp"
#include "io/settings/tables.hpp"
#include "neurons/catalog.hpp"

namespace snn {
namespace {

using IdleSettings = std::vector<IdleSetting>;

// What the field tables say.

const void* address_of(const ConfigField& field) {
  return std::visit(
      []<class Member>(const Member& member) -> const void* {
        if constexpr (std::is_pointer_v<Member>) return member;
        if constexpr (std::is_same_v<Member, WordChoice>) return member.index;
        if constexpr (std::is_same_v<Member, NestedSpec>) return member.spec;
        return nullptr;
      },
      field.member);
}

/// Whether the value is a number or a word that asks for nothing, such as `momentum: 0`.
bool is_neutral(const ConfigField& field, bool changed) {
  return std::visit(
      [&]<class Member>(const Member& member) {
        if constexpr (std::is_same_v<Member, WordChoice>) {
          return *member.index == 0;
        } else if constexpr (std::is_arithmetic_v<std::remove_pointer_t<Member>>) {
          return static_cast<double>(*member) == field.neutral_value;
        } else {
          return !changed;
        }
      },
      field.member);
}

IdleSetting explain(const std::string& path, const Fields& table, const ConfigField& field) {
  IdleSetting setting;
  setting.key = fmt::format("{}.{}", path, field.key);
  if (field.idle) {
    setting.reason = field.idle->reason;
    setting.remedy = field.idle->remedy;
    for (const std::string_view cause : field.idle->causes)
      setting.causes.push_back(fmt::format("{}.{}", path, cause));
    return setting;
  }
  const std::string_view selector = table.front().key;
  const auto& type = std::get<WordChoice>(table.front().member);
  std::vector<std::string_view> users(field.users.size());
  std::ranges::transform(field.users, users.begin(), [&](auto user) { return type.words[user]; });
  setting.reason = fmt::format("the {} is {}, and {} is for {}", selector,
                               type.words.at(*type.index), field.key, fmt::join(users, ", "));
  setting.remedy = fmt::format("Remove it, or set {}.{} to {}.", path, selector, users.front());
  setting.causes = {fmt::format("{}.{}", path, selector)};
  return setting;
}

void clear_table(const std::string& path, const Fields& table, const Fields& defaults,
                 IdleSettings& found) {
  // Types may have different keys for one member, as `size` and `channels` are.
  std::vector<const void*> used;
  for (const ConfigField& field : table) {
    if (is_used(table, field)) used.push_back(address_of(field));
  }
  for (const ConfigField& field : table) {
    if (field.is_lenient || std::ranges::count(used, address_of(field)) > 0) continue;
    const ConfigField& usual = *find_field(defaults, field.key);
    const bool changed = !same_value(field, usual);
    if (!is_neutral(field, changed)) {
      found.push_back(explain(path, table, field));
      found.back().changed = changed;
    }
    copy_value(field, usual);
  }
}

// Rules between structs, and the keys of neurons.

/// `neutral` is the value that asks for nothing.
template <class T>
void clear(IdleSettings& found, IdleSetting setting, T& value, const T& usual = {},
           const T& neutral = {}) {
  setting.changed = value != usual;
  if (value != neutral) found.push_back(std::move(setting));
  value = usual;
}

void clear_mixup(Config& config, IdleSettings& found) {
  const bool numbers = config.network.input.takes_numbers();
  const LossType loss = config.training.loss.type;
  if (numbers && (loss == LossType::cross_entropy || loss == LossType::tet)) return;
  clear(found,
        {"training.augment.mixup",
         numbers ? "only the cross_entropy and tet losses take two labels"
                 : "it blends numbers, and the input takes events",
         numbers ? "Remove it, or use one of those." : "Remove it, or set input.frames.",
         {"training.loss", "input.kind", "input.frames", "data.images"}},
        config.training.augment.mixup);
  config.training.augment.mixup_epochs = 0;
}

/// The settings that need the events themselves, where the samples are numbers.
void clear_for_numbers(Config& config, IdleSettings& found) {
  const InputSpec& input = config.network.input;
  const auto for_events = [](const std::string& key) {
    return IdleSetting{key,
                       "it is for events, and the input takes numbers",
                       "Remove it.",
                       {"input.kind", "input.frames", "data.images"}};
  };
  AugmentSpec& augment = config.training.augment;
  clear(found, for_events("training.augment.jitter_ms"), augment.jitter_ms);
  clear(found, for_events("training.augment.stretch"), augment.stretch);
  clear(found, for_events("training.augment.drop"), augment.drop);
  if (input.kind != InputKind::arrays) {
    clear(
        found,
        {"training.augment.crop",
         "it crops in time, and images, frames and signals are cut to the input when they are read",
         "For a crop in space, use crop_padding or crop_area; for windows of a signal, data.slice.",
         {"input.kind", "input.frames", "data.images"}},
        augment.crop);
  }
  DataSpec& data = config.data;
  if (!input.takes_sequences()) {
    clear(found, for_events("data.slice_stride_ms"), data.slice_stride_ms);
    clear(found, for_events("data.slice"), data.slice);
    if (input.kind == InputKind::events) return;
    clear(found, for_events("data.clip_unit"), data.clip_unit);
  }
  const double usual = GeneratorSpec{}.density;
  if (data.generate)
    clear(found, for_events("data.generate.density"), data.generate->density, usual, usual);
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

/// Whether it is given a rate, and has values to learn. Some models, such as plif, always do.
bool learns_at_own_rate(const NeuronSpec& neuron) {
  const auto rate = neuron.values.find("learning_rate");
  if (rate == neuron.values.end() || rate->second == 0) return false;
  const Dynamics dynamics = derive_dynamics(neuron, {1.0, 1});
  return dynamics.mixing ||
         std::ranges::any_of(dynamics.neuron_parameters, [&](const NeuronParameterSpec& own) {
           return own.learned || (own.bounds != Bounds::given &&
                                  neuron.upper_values.contains(std::string(own.role)));
         });
}

bool learns(const NeuronSpec& neuron) {
  const auto asks_to_learn = [](const auto& option) {
    return option.first.starts_with("learn") && option.second == "true";
  };
  return std::ranges::any_of(neuron.options, asks_to_learn) || learns_at_own_rate(neuron);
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

bool fires(const NeuronSpec& neuron) { return derive_dynamics(neuron, {1.0, 1}).fires(); }

bool has_response_neurons(const NetworkSpec& network) {
  return std::ranges::any_of(network.layers, [&](const LayerSpec& layer) {
    return has_neurons(layer.type) &&
           !default_dynamics(layer.neuron.value_or(network.neuron).model).cell;
  });
}

bool has_penalized_layer(const NetworkSpec& network) {
  bool previous_fires = false;
  for (const LayerSpec& layer : network.layers) {
    if (!has_neurons(layer.type)) continue;
    if (previous_fires) return true;
    previous_fires =
        definition_of(layer.type).penalized && fires(layer.neuron.value_or(network.neuron));
  }
  return false;
}

/// The settings of `training` that need a certain kind of layer.
void clear_training(const NetworkSpec& network, TrainingSpec& training, IdleSettings& found) {
  if (training.gradient_kernel != GradientKernel{} && !has_response_neurons(network)) {
    clear(found,
          {"training.gradient_kernel",
           "it is for srm and loihi neurons, and the network has none",
           "Remove it.",
           {"neuron", "layers"}},
          training.gradient_kernel);
  }
  if (training.rate_penalty.weight != 0 && !has_penalized_layer(network)) {
    clear(found,
          {"training.rate_penalty.weight",
           "the penalty is for hidden layers that fire, and the network has none",
           "Remove rate_penalty.",
           {"neuron", "layers"}},
          training.rate_penalty.weight);
  }
}

IdleSettings idle_flips(const InputSpec& input) {
  IdleSettings found;
  const Shape& shape = input.shape;
  if (input.preprocess.flip_y && shape.height == 1)
    found.push_back({"input.flip_y", "the input has one row", "Remove it.", {"input.shape"}});
  const bool flat = shape.height == 1 && shape.width == 1;
  if (input.preprocess.flip_polarity && (flat || shape.channels == 1 || input.merge_polarity)) {
    found.push_back({"input.flip_polarity",
                     "the input does not keep the polarities apart",
                     "Remove it.",
                     {"input.shape", "input.merge_polarity"}});
  }
  return found;
}

/// Frames count the events of a whole recording, and other numbers have none.
IdleSettings idle_for_numbers(InputSpec input) {
  const bool frames = input.kind == InputKind::events;
  Fields table = frames ? Fields{} : recording_fields(input);
  for (const ConfigField& field : binning_fields(input)) {
    if (!frames || field.key == "binning") table.push_back(field);
  }
  IdleSettings found;
  for (const ConfigField& field : table) {
    if (same_value(field, *find_field(default_fields<InputSpec>(), field.key))) continue;
    found.push_back({fmt::format("input.{}", field.key),
                     "it is for events, and the input takes numbers",
                     "Remove it.",
                     {"input.kind", "input.frames", "data.images"}});
  }
  return found;
}

}  // namespace

const NeuronSpec& output_neuron(const NetworkSpec& network) {
  const NeuronSpec* last = &network.neuron;
  for (const LayerSpec& layer : network.layers) {
    if (has_neurons(layer.type)) last = layer.neuron ? &*layer.neuron : &network.neuron;
  }
  return *last;
}

void choose_default_loss(Config& config) {
  if (config.default_loss && config.network.input.signal.forecast)
    config.training.loss.type = LossType::mse;
  // Counting spikes cannot judge outputs that have none.
  if (config.default_loss && config.training.loss.type == LossType::num_spikes &&
      with_defaults(config).network.input.takes_numbers() &&
      !default_dynamics(output_neuron(config.network).model).fires())
    config.training.loss.type = LossType::cross_entropy;
}

Config with_defaults(Config config) {
  if (InputKind& kind = config.network.input.kind;
      kind == InputKind::events && config.data.images &&
      config.data.images->encoding == ImageEncoding::direct) {
    kind = InputKind::images;
  }
  if (DataSpec& data = config.data; config.network.input.kind == InputKind::images &&
                                    !data.images && !data.generate && !data.path.empty()) {
    data.images = {.encoding = ImageEncoding::direct};
  }
  if (double& rate = config.training.optimizer.learning_rate; rate == automatic_learning_rate)
    rate = default_dynamics(config.network.neuron.model).learning_rate;
  // Shares of a sum mean nothing for outputs that may be negative.
  LossSpec& loss = config.training.loss;
  if (loss.confidence == Confidence::automatic &&
      find_field(loss_fields(loss), "confidence") != nullptr) {
    loss.confidence =
        fires(output_neuron(config.network)) ? Confidence::probability : Confidence::softmax;
  }
  return config;
}

std::vector<IdleSetting> clear_idle_settings(Config& config) {
  IdleSettings found;
  for_each_table(config, [&](const std::string& path, const Fields& table, const Fields& defaults) {
    clear_table(path, table, defaults, found);
  });
  clear_network(config.network, found);
  if (config.training.optimizer.learning_rate == 0) clear_own_rates(config.network, found);
  clear_training(config.network, config.training, found);
  if (config.network.input.takes_numbers()) clear_for_numbers(config, found);
  clear_mixup(config, found);
  clear_augment(config, found);
  return found;
}

std::vector<IdleSetting> idle_preprocessing(const Config& config) {
  InputSpec input = with_defaults(config).network.input;
  IdleSettings found = input.takes_numbers() ? idle_for_numbers(input) : IdleSettings{};
  if (input.kind != InputKind::events) return found;
  if (!config.data.generate && !config.data.images) {
    std::ranges::copy(idle_flips(input), std::back_inserter(found));
    return found;
  }
  for (const ConfigField& field : recording_fields(input)) {
    if (same_value(field, *find_field(default_fields<InputSpec>(), field.key))) continue;
    // With these, a model that is trained on such data can play the recordings of a larger sensor.
    const bool resizes = field.key == "crop" || field.key == "downsample";
    found.push_back({.key = fmt::format("input.{}", field.key),
                     .reason = fmt::format("it is for recordings, and the data is {}",
                                           config.data.generate ? "generated" : "still images"),
                     .remedy = resizes ? "Only playback will use it."
                                       : "Remove it; only playback would use it.",
                     .causes = {"data.generate", "data.images"},
                     .tolerated = resizes});
  }
  return found;
}

}  // namespace snn
