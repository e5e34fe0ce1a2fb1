// A whole .net file: its dialect, its input and its timing.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spec.hpp"
#include "deploy/exchange/metadata.hpp"
#include "deploy/net/net.hpp"
#include "deploy/net/read_layer.hpp"
#include "layers/registry.hpp"

namespace snn::net {
namespace {

using exchange::DraftLayer;
using exchange::Findings;

std::vector<LayerGroup> find_groups(const hdf5::File& file, Findings& findings) {
  const auto count = std::ssize(file.members("layer"));
  std::vector<LayerGroup> groups;
  groups.reserve(count);
  for (int i = 0; i < count; ++i) groups.emplace_back(file, i, findings);
  return groups;
}

/// Files of SLAYER's that have what only the chip can play are left to Lava's rules.
Dialect dialect_of(const hdf5::File& file, const std::vector<LayerGroup>& groups) {
  const bool slayers = std::ranges::all_of(groups, [](const LayerGroup& group) {
    if (group.is_biased() || group.number("neuron/gradedSpike", 0) != 0) return false;
    if (group.type() == "input") return !group.has("neuron") && !group.has("weight");
    return group.has("neuron") ? group.text("neuron/type") == "LOIHI" : !group.has("weight");
  });
  return slayers && file.has("simulation") ? Dialect::slayer : Dialect::lava;
}

Model frame_of(const hdf5::File& file) {
  Model model;
  InputSpec& input =
      model.network.input = {.steps = exchange::guessed_steps, .binning = Binning::round};
  model.open_ended = !file.has("simulation");
  if (model.open_ended) return model;
  input.dt_ms = file.read_scalar<double>("simulation/Ts");
  if (!(input.dt_ms > 0) || !std::isfinite(input.dt_ms))
    file.fail("simulation/Ts", "should be positive");
  const auto length_ms = file.read_scalar<double>("simulation/tSample");
  if (!(length_ms >= input.dt_ms)) file.fail("simulation/tSample", "is shorter than one step");
  input.steps = whole_steps(length_ms, input.dt_ms);
  return model;
}

/// With a stride, several sizes of input give a convolution `out` windows. This one has every
/// pixel that a window can read, so it plays the events of any of those sizes alike. Sensors have
/// round sizes, so a multiple of the stride is preferred.
double widest_input(double out, double span, double stride, double padding) {
  const double read = (out - 1) * stride + span - padding;
  const double largest = read - padding + stride - 1;
  return std::min(std::ceil(read / stride) * stride, largest);
}

/// An input from which the first layer gets its shape.
Shape implied_input(const LayerGroup& group, const LayerSpec& spec, Findings& findings) {
  if (is_dense(spec.type)) return {group.sizes("inFeatures").front(), 1, 1};
  const Shape out = group.shape();
  if (!has_neurons(spec.type)) return out;
  const bool transposed = spec.type == LayerType::conv_transpose || spec.type == LayerType::unpool;
  const Extent stride = spec.stride.value_or(is_pooling(spec.type) ? spec.kernel : Extent{});
  const auto side = [&](int size, int Extent::* axis) {
    const double span = 1.0 * (spec.dilation.*axis) * (spec.kernel.*axis - 1) + 1;
    const double padding = spec.padding.*axis;
    double in = (size - 1.0) * stride.*axis + span - 2 * padding;
    if (transposed) in = (size - span + 2 * padding) / stride.*axis + 1;
    if (spec.type == LayerType::conv) in = widest_input(size, span, stride.*axis, padding);
    return static_cast<int>(std::clamp(in, 1.0, 0x1p11));
  };
  const Shape in{is_pooling(spec.type) ? out.channels : group.sizes("inChannels").front(),
                 side(out.height, &Extent::height), side(out.width, &Extent::width)};
  findings.note(
      fmt::format("The file does not hold the input's shape. It is taken as {}, which fits its "
                  "first layer; --input-shape changes it.",
                  to_string(in)));
  return in;
}

/// Notes each layer whose declared sizes are not those that its input leads to.
void check_shapes(const InputSpec& input, const std::vector<DraftLayer>& layers,
                  const std::vector<const LayerGroup*>& groups) {
  NetworkSpec network{input, {}, {}};
  for (const DraftLayer& layer : layers) network.layers.push_back(layer.spec);
  const std::vector<LayerSummary> built = summarize(network);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const LayerGroup& group = *groups[i];
    const Shape in = i == 0 ? input.shape : built[i - 1].shape;
    const bool dense = is_dense(layers[i].spec.type);
    const char* key = dense ? "inFeatures" : "inChannels";
    const int arriving = dense ? in.size() : in.channels;
    if (built[i].shape != group.shape()) {
      group.refuse(fmt::format("the shape {} where its input gives {}", to_string(group.shape()),
                               to_string(built[i].shape)));
    } else if (group.number(key, arriving) != arriving) {
      group.refuse(
          fmt::format("{} of {} where its input has {}", key, group.number(key, 0), arriving));
    }
  }
}

bool can_shift(const DraftLayer& layer) {
  const auto& neuron = layer.spec.neuron;
  return neuron && neuron->options.contains("delay_shift") &&
         (layer.spec.type != LayerType::input || !default_dynamics(neuron->model).sends_changes);
}

void add_latency(DraftLayer& layer) {
  if (can_shift(layer) && layer.spec.neuron) {
    layer.spec.neuron->options["delay_shift"] = "true";
    return;
  }
  if (layer.delay_steps.empty()) layer.delay_steps = {0};
  for (int& steps : layer.delay_steps) ++steps;
}

/// In Lava each synapse takes a step. Without biases that equals lava-dl's step after each layer,
/// which is the form that the network was trained in.
void add_latencies(std::vector<DraftLayer>& layers, bool biased) {
  std::vector<DraftLayer*> neurons;
  for (DraftLayer& layer : layers) {
    if (has_neurons(layer.spec.type)) neurons.push_back(&layer);
  }
  if (neurons.empty()) return;
  for (std::size_t i = 0; i + 1 < neurons.size(); ++i) add_latency(*neurons[i]);
  if (neurons.front()->spec.type == LayerType::input) return;
  if (!biased && can_shift(*neurons.back())) {
    add_latency(*neurons.back());
  } else {
    layers.insert(layers.begin(), {{.type = LayerType::delay, .name = "latency"}, {}, {1}});
  }
}

/// Lava delays a neuron's input, and we its spikes. Only a bias tells the two apart.
void delay_before_neurons(std::vector<DraftLayer>& layers, std::size_t index) {
  DraftLayer& synapses = layers[index];
  DraftLayer neurons{
      {.type = LayerType::neurons, .name = synapses.spec.name, .neuron = synapses.spec.neuron},
      std::move(synapses.arrays)};
  synapses.arrays = {};
  synapses.arrays.insert(neurons.arrays.extract("weight"));
  synapses.spec.name += "_synapses";
  synapses.spec.neuron = NeuronSpec{"affine", {}, {{"dynamics", "false"}}};
  layers.insert(layers.begin() + static_cast<std::ptrdiff_t>(index) + 1, std::move(neurons));
}

void follow_lava(std::vector<DraftLayer>& layers, const std::vector<const LayerGroup*>& groups,
                 bool aligned) {
  std::vector<std::string> split;
  bool biased = false;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    biased = biased || groups[i]->is_biased();
    if (groups[i]->is_biased() && !layers[i].delay_steps.empty() && !layers[i].spec.bias &&
        !is_recurrent(layers[i].spec.type) && can_shift(layers[i])) {
      split.push_back(layers[i].spec.name);
    }
  }
  if (!aligned) add_latencies(layers, biased);
  for (std::size_t i = layers.size(); i-- > 0;) {
    if (std::ranges::count(split, layers[i].spec.name) > 0) delay_before_neurons(layers, i);
  }
}

}  // namespace

ImportedModel read(const hdf5::File& file, ImportOptions options) {
  const std::string heading =
      file.path().string() + ": this network has parts that cannot be played as exported";
  Findings findings;
  const std::vector<LayerGroup> all = find_groups(file, findings);
  std::optional<Model> stored = exchange::read_metadata(file, metadata_prefix, options, findings);
  Model frame = stored ? std::move(*stored) : frame_of(file);
  InputSpec& input = frame.network.input;
  if (!file.has("simulation")) input.dt_ms = options.dt_ms.value_or(input.dt_ms);
  const Dialect dialect = options.aligned ? Dialect::lava : dialect_of(file, all);

  std::vector<DraftLayer> layers;
  std::vector<const LayerGroup*> groups;
  for (const LayerGroup& group : all) {
    std::optional<DraftLayer> layer = read_layer(group, dialect, input);
    if (!layer) continue;
    const std::string own_name = fmt::format("{}names/{}", metadata_prefix, group.index());
    if (file.has(own_name)) {
      layer->spec.name = file.read_text(own_name);
    } else if (dialect == Dialect::lava) {
      layer->spec.name = fmt::format("{}{}", to_string(layer->spec.type), group.index());
    }
    layers.push_back(std::move(*layer));
    groups.push_back(&group);
  }
  if (layers.empty() && findings.clean())
    findings.problem("the file", "it has no layer after the input");
  findings.refuse(heading);

  if (options.input_shape) {
    input.shape = *options.input_shape;
  } else {
    input.shape = all.front().type() == "input"
                      ? all.front().shape()
                      : implied_input(all.front(), layers.front().spec, findings);
  }
  check_shapes(input, layers, groups);
  findings.refuse(heading);
  if (dialect == Dialect::lava) follow_lava(layers, groups, options.aligned);
  return {exchange::finish(std::move(frame), std::move(layers)), findings.notes()};
}

}  // namespace snn::net
