// A whole .net file, and the synapses of its blocks.
#include <fmt/format.h>

#include <algorithm>

#include "core/spec.hpp"
#include "deploy/exchange/draft.hpp"
#include "deploy/exchange/metadata.hpp"
#include "deploy/net/blocks.hpp"
#include "deploy/net/net.hpp"

namespace snn::net {
namespace {

using exchange::Dims;
using exchange::Document;
using exchange::Findings;

void write_head(const Place& place, LayerType type, const Dims& shape) {
  constexpr std::size_t type_bytes = 10;
  const auto* known =
      std::ranges::find(layer_types, type, [](const auto& pair) { return pair.second; });
  place.document.add_padded(place.group + "type", std::string(known->first), type_bytes);
  place.document.add_list(place.group + "shape", shape);
}

Dims dims_of(const Shape& shape, bool flat) {
  return flat ? Dims{shape.size()} : Dims{shape.channels, shape.height, shape.width};
}

void write_weights(const Place& place, const std::string& name, Array array, double scale) {
  for (float& w : array.values) w *= static_cast<float>(scale);
  place.document.add(place.group + name, array.shape, array.values);
}

void write_synapses(const Place& place, const ResolvedLayer& layer) {
  const bool complex = layer.arrays.contains("imag_weight");
  const double scale = scale_of(layer);
  write_weights(place, complex ? "weight/real" : "weight", layer.arrays.at("weight"), scale);
  if (complex) write_weights(place, "weight/imag", layer.arrays.at("imag_weight"), scale);
  if (layer.arrays.contains("recurrent_weight"))
    write_weights(place, "weight_rec", layer.arrays.at("recurrent_weight"), scale);
  if (complex && layer.spec.type != LayerType::dense)
    place.beyond_netx(layer, "resonators outside a dense layer");
}

/// netx has no pools, but a convolution in groups of one channel is the same.
bool pools_by_convolution(const Place& place, const ResolvedLayer& layer, const ConvDescriptor& w) {
  if (layer.spec.type != LayerType::pool || place.target != Target::netx) return false;
  const auto overhangs = [](const Axis& a) {
    return (a.out - 1) * a.stride + a.dilation * (a.kernel - 1) + 1 > a.in + 2 * a.padding;
  };
  if (overhangs(w.y) || overhangs(w.x))
    place.findings.problem(layer, "a pool whose last window hangs over the edge");
  return true;
}

void write_window(const Place& place, const ResolvedLayer& layer, const ConvDescriptor& w) {
  const bool convolves = pools_by_convolution(place, layer, w);
  const LayerType type = convolves ? LayerType::conv : layer.spec.type;
  write_head(place, type, dims_of(layer.summary.shape, false));
  if (type != LayerType::conv)
    place.beyond_netx(layer, fmt::format("the type {}", to_string(type)));
  for (const auto& [name, member] : {std::pair{"kernelSize", &Axis::kernel},
                                     {"stride", &Axis::stride},
                                     {"padding", &Axis::padding},
                                     {"dilation", &Axis::dilation}}) {
    place.document.add_list(place.group + name, {w.y.*member, w.x.*member});
  }
  if (!is_pooling(type)) {
    place.document.add_whole(place.group + "inChannels", w.in_channels);
    place.document.add_whole(place.group + "outChannels", w.out_channels);
    place.document.add_whole(place.group + "groups", convolves ? w.in_channels : layer.spec.groups);
  }
  if (!is_pooling(layer.spec.type)) {
    write_synapses(place, layer);
    return;
  }
  const std::size_t windows = convolves ? w.in_channels : 1;
  write_weights(place, "weight",
                {{static_cast<std::int64_t>(windows), 1, w.y.kernel, w.x.kernel},
                 std::vector(windows * w.taps(), layer.values("weight").front())},
                scale_of(layer));
}

void write_delays(const Place& place, const Block& block) {
  const std::vector<int>& steps = block.delay_steps;
  if (exchange::is_all(steps, 0)) return;
  const ResolvedLayer& layer = *block.synapses;
  const auto longest = std::ranges::max_element(steps);
  if (*longest > longest_delay) {
    place.findings.problem(layer, fmt::format("a delay of {} steps, in channel {}; the most is {}",
                                              *longest, longest - steps.begin(), longest_delay));
  }
  if (layer.spec.type != LayerType::dense || layer.arrays.contains("imag_weight"))
    place.beyond_netx(layer, "delays, which it takes only in dense layers without resonators");
  place.document.add(place.group + "delay", {std::ssize(steps)},
                     std::vector<float>(steps.begin(), steps.end()));
}

void write_block(const Place& place, const Block& block) {
  const ResolvedLayer& layer = *block.synapses;
  const LayerType type = layer.spec.type;
  const Shape shape = layer.summary.shape;
  if (type == LayerType::average) {
    write_head(place, type, dims_of(shape, false));
    return;
  }
  if (type == LayerType::input) {
    write_head(place, type, dims_of(shape, shape.size() == shape.channels));
    write_weights(place, "weight", layer.arrays.at("weight"), scale_of(layer));
  } else if (is_dense(type)) {
    write_head(place, type, dims_of(shape, place.target != Target::slayer));
    place.document.add_whole(place.group + "inFeatures", layer.input.size());
    place.document.add_whole(place.group + "outFeatures", shape.size());
    write_synapses(place, layer);
  } else if (layer.descriptor) {
    write_window(place, layer, *layer.descriptor);
  }
  write_neurons(place, block);
  write_delays(place, block);
}

}  // namespace

Document write(const Model& model, Target target, Findings& findings) {
  const std::vector<ResolvedLayer> layers = resolve_layers(model);
  const std::vector<Block> blocks = find_blocks(layers, target, findings);
  const InputSpec& input = model.network.input;
  Document document;
  int count = 0;
  const auto next = [&] {
    return Place{document, fmt::format("layer/{}/", count++), target, findings};
  };
  bool spatial = false;
  if (target == Target::slayer) {
    document.add_real("simulation/Ts", input.dt_ms);
    document.add_real("simulation/tSample", input.steps * input.dt_ms);
    write_head(next(), LayerType::input, dims_of(input.shape, false));
    spatial = input.shape.size() != input.shape.channels;
  }
  for (const Block& block : blocks) {
    const ResolvedLayer& layer = *block.synapses;
    const LayerType type = layer.spec.type;
    if (spatial && is_dense(type))
      write_head(next(), LayerType::flatten, {layer.input.size(), 1, 1});
    document.add_text(fmt::format("{}names/{}", metadata_prefix, count), block.neurons->name());
    write_block(next(), block);
    const Shape shape = layer.summary.shape;
    spatial = shape.size() != shape.channels || (layer.descriptor && !is_dense(type));
  }
  const Timing timing =
      target == Target::slayer ? Timing{} : time_in_lava(layers, blocks, findings);
  Model frame = model;
  const auto later = [&](double ms) { return std::max(ms + timing.lag * input.dt_ms, 0.0); };
  if (frame.start_ms > 0) frame.start_ms = later(frame.start_ms);
  if (frame.stop_ms) frame.stop_ms = later(*frame.stop_ms);
  exchange::write_metadata(document, metadata_prefix, frame, {.aligned = timing.aligned});
  return document;
}

}  // namespace snn::net
