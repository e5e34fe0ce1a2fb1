#include "io/hdf5/net_layer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <string_view>
#include <utility>

#include "core/spec.hpp"
#include "neurons/catalog.hpp"
#include "snn/error.hpp"

namespace snn::hdf5 {
namespace {

constexpr std::array<std::pair<std::string_view, LayerType>, 7> layer_types{{
    {"dense", LayerType::dense},
    {"conv", LayerType::conv},
    {"convT", LayerType::conv_transpose},
    {"pool", LayerType::pool},
    {"unpool", LayerType::unpool},
    {"flatten", LayerType::flatten},
    {"average", LayerType::average},
}};

bool is_whole(double value, double lowest, double highest) {
  return value >= lowest && value <= highest && value == std::floor(value);
}

class LayerReader {
 public:
  LayerReader(const File& file, std::string group, const InputSpec& input)
      : file_(file), group_(std::move(group)), input_(input) {}

  NetLayer read() && {
    layer_.type = file_.read_text(at("type"));
    read_shape();
    if (has("bias") && std::ranges::any_of(numbers("bias"), [](double b) { return b != 0; })) {
      refuse("biases");
    }
    if (layer_.type == "input") {
      if (has("neuron")) refuse("neurons in the input layer");
      if (has("weight")) refuse("a weight on the input");
      if (has("delay")) refuse("delays on the input");
      return std::move(layer_);
    }
    for (const auto& [name, type] : layer_types) {
      if (name == layer_.type) layer_.spec = read_spec(type);
    }
    if (!layer_.spec) refuse(fmt::format("the layer type \"{}\"", layer_.type));
    return std::move(layer_);
  }

 private:
  [[nodiscard]] std::string at(std::string_view name) const {
    return fmt::format("{}/{}", group_, name);
  }
  [[nodiscard]] bool has(std::string_view name) const { return file_.has(at(name)); }
  [[nodiscard]] std::vector<double> numbers(std::string_view name) const {
    return file_.read<double>(at(name));
  }
  void refuse(std::string problem) { layer_.problems.push_back(std::move(problem)); }

  /// From 1 to `most` whole numbers. A scalar and a list of one are the same here.
  [[nodiscard]] std::vector<int> sizes(std::string_view name, std::size_t most, int lowest) const {
    std::vector<int> result;
    for (const double value : numbers(name)) {
      if (!is_whole(value, lowest, 1e9)) {
        file_.fail(at(name), fmt::format("holds {}, which is not a possible size", value));
      }
      result.push_back(static_cast<int>(value));
    }
    if (result.empty() || result.size() > most) {
      file_.fail(at(name), fmt::format("holds {} numbers, not 1 to {}", result.size(), most));
    }
    return result;
  }
  [[nodiscard]] int size(std::string_view name) const { return sizes(name, 1, 1).front(); }
  [[nodiscard]] Extent extent(std::string_view name, int lowest = 1) const {
    const std::vector<int> values = sizes(name, 2, lowest);
    return {values.front(), values.back()};
  }

  void read_shape() {
    std::vector<int> axes = sizes("shape", 3, 1);
    axes.resize(3, 1);
    if (1.0 * axes[0] * axes[1] * axes[2] > std::numeric_limits<int>::max()) {
      file_.fail(at("shape"), "is too large");
    }
    layer_.shape = {axes[0], axes[1], axes[2]};
  }

  LayerSpec read_spec(LayerType type) {
    LayerSpec spec{.type = type, .origin = fmt::format("{}/{}", file_.path().string(), group_)};
    if (type == LayerType::dense || type == LayerType::flatten || type == LayerType::average) {
      // Exporters disagree on the axis along which a flat layer lies.
      layer_.shape = {layer_.shape.size(), 1, 1};
      if (type != LayerType::flatten) spec.size = layer_.shape.channels;
      if (type == LayerType::dense) keep_weight({spec.size, size("inFeatures")});
    } else {
      read_window(spec);
    }
    if (has_neurons(type)) spec.neuron = read_neuron();
    if (has("delay")) spec.delay = read_delay();
    return spec;
  }

  void read_window(LayerSpec& spec) {
    spec.kernel = extent("kernelSize");
    if (has("stride")) spec.stride = extent("stride");
    if (has("padding")) spec.padding = extent("padding", 0);
    if (has("dilation")) spec.dilation = extent("dilation");
    const auto [height, width] = spec.kernel;
    if (spec.type == LayerType::pool || spec.type == LayerType::unpool) {
      const std::vector<float> taps = read_weight({height, width}).values;
      if (std::ranges::adjacent_find(taps, std::not_equal_to{}) != taps.end()) {
        refuse("weights that differ within the window");
      }
      if (!taps.empty()) spec.weight = taps.front();
      return;
    }
    if (has("groups")) spec.groups = size("groups");
    spec.size = size("outChannels");
    const int inputs = size("inChannels");
    if (spec.type == LayerType::conv) {
      keep_weight({spec.size, inputs / spec.groups, height, width});
    } else {
      keep_weight({inputs, spec.size / spec.groups, height, width});
    }
  }

  /// The exporter drops or adds axes of length 1, so the shape comes from the declared sizes.
  Array read_weight(const std::vector<std::int64_t>& shape) {
    if (has("weight/real")) {
      refuse("complex weights");
      return {};
    }
    Array weight{shape, file_.read<float>(at("weight"))};
    double expected = 1;
    for (const std::int64_t axis : shape) expected *= static_cast<double>(axis);
    if (static_cast<double>(weight.values.size()) != expected) {
      refuse(fmt::format("{} weights where its sizes call for {}", weight.values.size(), expected));
    }
    const auto off_chip = [](float w) { return !is_whole(w / 2, -128, 127); };
    if (const auto count = std::ranges::count_if(weight.values, off_chip); count > 0) {
      refuse(fmt::format("weights that are not even numbers from -256 to 254 ({}, such as {})",
                         count, *std::ranges::find_if(weight.values, off_chip)));
    }
    return weight;
  }

  void keep_weight(const std::vector<std::int64_t>& shape) {
    layer_.parameters["weight"] = read_weight(shape);
  }

  std::optional<NeuronSpec> read_neuron() {
    if (!has("neuron")) {
      refuse("synapses without neurons");
      return std::nullopt;
    }
    if (const std::string type = file_.read_text(at("neuron/type")); type != "LOIHI") {
      refuse(fmt::format("{} neurons", type));
      return std::nullopt;
    }
    if (has("neuron/gradedSpike") && numbers("neuron/gradedSpike") != std::vector{0.0}) {
      refuse("graded spikes");
    }
    const auto model = std::ranges::find(neuron_models(), "LOIHI", &NeuronModel::slayer_name);
    NeuronSpec neuron{.model = std::string(model->name)};
    for (const NeuronField& field : model->fields) {
      const std::string key = fmt::format("neuron/{}", field.slayer_key);
      // Without these three a default would be a guess at how the network behaves.
      const bool needed = key == "neuron/vThMant" || key.ends_with("Decay");
      if (!needed && !has(key)) continue;
      const std::vector<double> values = numbers(key);
      if (values.empty()) file_.fail(at(key), "is empty");
      if (std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end()) {
        refuse(fmt::format("a different {} for each neuron", field.slayer_key));
      }
      neuron.values.emplace(field.key, values.front());
    }
    try {
      // SLAYER stores scaleRho after dividing it by the peak of the PSP kernel.
      const Dynamics dynamics = derive_dynamics(neuron, {input_.dt_ms, input_.steps});
      if (const auto scale = neuron.values.find("surrogate_scale"); scale != neuron.values.end()) {
        scale->second *= std::ranges::max(dynamics.psp);
      }
    } catch (const InputError& error) {
      refuse(error.what());
    }
    return neuron;
  }

  DelaySpec read_delay() {
    std::vector<double> steps = numbers("delay");
    const auto channels = static_cast<std::size_t>(layer_.shape.channels);
    if (steps.size() == 1) steps.assign(channels, double{steps.front()});
    if (steps.size() != channels) {
      refuse(fmt::format("{} delays for {} channels", steps.size(), channels));
    }
    DelaySpec delay;
    if (!std::ranges::all_of(steps, [](double d) { return is_whole(d, 0, 1e6); })) {
      refuse("delays that are not whole numbers of steps");
      return delay;
    }
    // A delay acts as trunc(delay / dt) steps. Where a float cannot hold dt, the middle of the
    // step keeps rounding from losing one.
    const double margin = static_cast<float>(input_.dt_ms) == input_.dt_ms ? 0.0 : 0.5;
    Array& stored = layer_.parameters["delay"];
    stored.shape = {std::ssize(steps)};
    for (const double count : steps) {
      stored.values.push_back(static_cast<float>((count + margin) * input_.dt_ms));
      delay.initial_ms.push_back(stored.values.back());
      delay.max_ms = std::max(delay.max_ms, delay.initial_ms.back());
    }
    return delay;
  }

  const File& file_;
  std::string group_;
  const InputSpec& input_;
  NetLayer layer_;
};

}  // namespace

NetLayer read_net_layer(const File& file, const std::string& group, const InputSpec& input) {
  return LayerReader(file, group, input).read();
}

}  // namespace snn::hdf5
