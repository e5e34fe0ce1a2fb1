#include "deploy/net/read_layer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/spec.hpp"
#include "deploy/net/net.hpp"
#include "layers/registry.hpp"

namespace snn::net {
namespace {

using exchange::DraftLayer;

bool is_whole(double value, double lowest, double highest) {
  return value >= lowest && value <= highest && value == std::floor(value);
}

Extent extent(const LayerGroup& group, std::string_view name, int lowest = 1) {
  const std::vector<int> values = group.sizes(name, 2, lowest);
  return {values.front(), values.back()};
}

/// Exporters drop or add axes of length 1, so only the count is checked.
Array read_weights(const LayerGroup& group, std::string_view name, double expected, double unit) {
  const std::vector<double> values = group.numbers(name);
  if (static_cast<double>(values.size()) != expected)
    group.refuse(fmt::format("{} weights where its sizes call for {}", values.size(), expected));
  const auto off_chip = [](double w) { return !is_whole(w / 2, -128, 127); };
  if (const auto count = std::ranges::count_if(values, off_chip); count > 0) {
    group.refuse(fmt::format("weights that are not even numbers from -256 to 254 ({}, such as {})",
                             count, *std::ranges::find_if(values, off_chip)));
  }
  Array array;
  for (const double w : values) array.values.push_back(static_cast<float>(w / unit));
  return array;
}

void read_synapses(const LayerGroup& group, double count, double unit, DraftLayer& layer) {
  const bool complex = group.has("weight/real");
  layer.arrays["weight"] = read_weights(group, complex ? "weight/real" : "weight", count, unit);
  if (complex) layer.arrays["imag_weight"] = read_weights(group, "weight/imag", count, unit);
}

/// netx takes the kernel from the weights, and never reads kernelSize. That is of use only where
/// the weights have lost axes of length 1.
Extent read_kernel(const LayerGroup& group, double kernels) {
  const std::vector<std::int64_t> axes =
      group.axes(group.has("weight/real") ? "weight/real" : "weight");
  const bool whole = (axes.size() == 4 || (axes.size() == 5 && axes[4] == 1)) &&
                     static_cast<double>(axes[0]) * static_cast<double>(axes[1]) == kernels &&
                     std::max(axes[2], axes[3]) < 1'000'000'000;
  if (!whole) return extent(group, "kernelSize");
  const Extent kernel{static_cast<int>(axes[2]), static_cast<int>(axes[3])};
  if (group.has("kernelSize") && extent(group, "kernelSize") != kernel) {
    group.note(fmt::format("its kernelSize is not that of its weights, {} x {}, which is taken.",
                           kernel.height, kernel.width));
  }
  return kernel;
}

void read_window(const LayerGroup& group, double unit, DraftLayer& layer) {
  LayerSpec& spec = layer.spec;
  if (group.has("stride")) spec.stride = extent(group, "stride");
  if (group.has("padding")) spec.padding = extent(group, "padding", 0);
  if (group.has("dilation")) spec.dilation = extent(group, "dilation");
  if (is_pooling(spec.type)) {
    spec.kernel = read_kernel(group, 1);
    const double taps = 1.0 * spec.kernel.height * spec.kernel.width;
    const std::vector<float> window = read_weights(group, "weight", taps, unit).values;
    if (!exchange::is_uniform(window)) group.refuse("weights that differ within the window");
    spec.weight = window.front();
    return;
  }
  if (group.has("groups")) spec.groups = group.sizes("groups").front();
  spec.size = group.sizes("outChannels").front();
  const double kernels = 1.0 * spec.size * group.sizes("inChannels").front() / spec.groups;
  spec.kernel = read_kernel(group, kernels);
  read_synapses(group, kernels * spec.kernel.height * spec.kernel.width, unit, layer);
}

void read_input(const LayerGroup& group, LayerSpec& spec) {
  spec.whole_current = true;
  if (group.has("weight"))
    spec.weight = read_weights(group, "weight", 1, lava_scale).values.front();
  if (group.is_biased()) spec.bias = read_weights(group, "bias", 1, lava_scale).values.front();
}

void read_delays(const LayerGroup& group, DraftLayer& layer) {
  const std::vector<double> steps = group.by_channel("delay", 1);
  if (!std::ranges::all_of(steps, [](double d) { return is_whole(d, 0, 1e6); })) {
    group.refuse("delays that are not whole numbers of steps");
    return;
  }
  layer.delay_steps.assign(steps.begin(), steps.end());
  layer.learn_delays = true;
}

}  // namespace

LayerGroup::LayerGroup(const hdf5::File& file, int index, exchange::Findings& findings)
    : file_(&file), index_(index), findings_(&findings), type_(text("type")) {}

std::string LayerGroup::at(std::string_view name) const {
  return fmt::format("layer/{}/{}", index_, name);
}

std::string LayerGroup::origin() const {
  return fmt::format("{}/layer/{}", file_->path().string(), index_);
}

bool LayerGroup::has(std::string_view name) const { return file_->has(at(name)); }

std::string LayerGroup::text(std::string_view name) const { return file_->read_text(at(name)); }

std::vector<double> LayerGroup::numbers(std::string_view name) const {
  std::vector<double> values = file_->read<double>(at(name));
  if (values.empty()) file_->fail(at(name), "is empty");
  if (!std::ranges::all_of(values, [](double x) { return std::isfinite(x); }))
    file_->fail(at(name), "holds NaN or infinity");
  return values;
}

double LayerGroup::number(std::string_view name, double fallback) const {
  return has(name) ? numbers(name).front() : fallback;
}

std::vector<int> LayerGroup::sizes(std::string_view name, std::size_t limit, int lowest) const {
  std::vector<int> result;
  for (const double value : numbers(name)) {
    if (!is_whole(value, lowest, 1e9))
      file_->fail(at(name), fmt::format("holds {}, which is not a possible size", value));
    result.push_back(static_cast<int>(value));
  }
  if (result.size() > limit)
    file_->fail(at(name), fmt::format("holds {} numbers, not 1 to {}", result.size(), limit));
  return result;
}

std::vector<std::int64_t> LayerGroup::axes(std::string_view name) const {
  return file_->shape(at(name));
}

Shape LayerGroup::shape() const {
  std::vector<int> dims = sizes("shape", 3);
  dims.resize(3, 1);
  if (1.0 * dims[0] * dims[1] * dims[2] > std::numeric_limits<int>::max())
    file_->fail(at("shape"), "is too large");
  const Shape shape{dims[0], dims[1], dims[2]};
  // Exporters disagree on the axis along which a flat layer lies.
  const bool flat = type_.starts_with("dense") || type_ == "flatten" || type_ == "average";
  return flat ? Shape{shape.size(), 1, 1} : shape;
}

std::vector<double> LayerGroup::by_channel(std::string_view name, double unit) const {
  std::vector<double> values = numbers(name);
  if (values.size() > 1 && std::ssize(values) != shape().channels) {
    refuse(fmt::format("{} {} for {} channels", values.size(),
                       name == "delay" ? "delays" : fmt::format("values of {}", name),
                       shape().channels));
  }
  for (double& value : values) value /= unit;
  return values;
}

bool LayerGroup::is_biased() const { return has("bias") && !exchange::is_all(numbers("bias"), 0); }

void LayerGroup::refuse(const std::string& problem) const {
  findings_->problem(fmt::format("layer {} ({})", index_, type_), problem);
}

void LayerGroup::note(const std::string& text) const {
  findings_->note(fmt::format("Layer {} ({}): {}", index_, type_, text));
}

std::optional<DraftLayer> read_layer(const LayerGroup& group, Dialect dialect,
                                     const InputSpec& input) {
  const auto* known =
      std::ranges::find(layer_types, group.type(), [](const auto& pair) { return pair.first; });
  if (known == layer_types.end()) {
    group.refuse(fmt::format("the layer type \"{}\"", group.type()));
    return std::nullopt;
  }
  const LayerType type = known->second;
  const double unit = dialect == Dialect::lava ? lava_scale : 1;
  DraftLayer layer{{.type = type, .origin = group.origin()}};
  if (type == LayerType::input) {
    if (group.index() > 0) group.refuse("a late input");
    if (group.has("delay")) group.refuse("delays on the input");
    if (!group.has("neuron") && !group.has("weight") && !group.is_biased()) return std::nullopt;
    read_input(group, layer.spec);
  } else if (is_dense(type)) {
    const double size = layer.spec.size = group.shape().channels;
    read_synapses(group, size * group.sizes("inFeatures").front(), unit, layer);
    if (type == LayerType::recurrent)
      layer.arrays["recurrent_weight"] = read_weights(group, "weight_rec", size * size, unit);
  } else if (type == LayerType::average) {
    layer.spec.size = group.shape().channels;
  } else if (type != LayerType::flatten) {
    read_window(group, unit, layer);
  }
  if (has_neurons(type) && dialect == Dialect::slayer) read_slayer_neuron(group, input, layer);
  if (has_neurons(type) && dialect == Dialect::lava) read_lava_neuron(group, layer);
  if (group.has("delay")) read_delays(group, layer);
  return layer;
}

}  // namespace snn::net
