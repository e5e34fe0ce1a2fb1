// From an ordered graph to layers. Weights and the neurons behind them become one layer, and a
// cycle through one set of weights a recurrent one.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spec.hpp"
#include "deploy/nir/graph.hpp"
#include "layers/registry.hpp"
#include "layers/window.hpp"

namespace snn::nir {
namespace {

using exchange::DraftLayer;

/// The output of a layer, or with -1 the network's input.
struct Signal {
  int layer = -1;
  Shape shape{};
};

Array floats_of(const std::vector<double>& values) { return {{}, {values.begin(), values.end()}}; }

std::vector<double> bias_of(const Node& node) {
  std::vector<double> bias = node.has("bias") ? node.values("bias") : std::vector{0.0};
  bias.resize(node.out.front(), double{bias.front()});
  return bias;
}

/// With zeros in front, where the kernel has been made larger.
Array kernels_of(const Node& node, const LayerSpec& spec) {
  const Extent extra = lopsided(node);
  const std::vector<double>& given = node.values("weight");
  Array weights;
  for (auto next = given.begin(); next != given.end();) {
    for (int y = 0; y < spec.kernel.height; ++y) {
      for (int x = 0; x < spec.kernel.width; ++x)
        weights.values.push_back(y < extra.height || x < extra.width ? 0
                                                                     : static_cast<float>(*next++));
    }
  }
  return weights;
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Stepping& stepping, Findings& findings)
      : graph_(graph),
        stepping_(stepping),
        findings_(findings),
        readers_(count_readers(graph)),
        signals_(graph.size()),
        own_weights_(graph.size(), -1) {
    for (int i = 0; i < std::ssize(graph); ++i) own_weights_[i] = recurrent_weights(i);
  }

  std::vector<DraftLayer> run(const Shape& input) && {
    std::vector<Signal> outputs;
    for (int i = 0; i < std::ssize(graph_); ++i) {
      if (std::ranges::count(own_weights_, i) > 0) continue;
      signals_[i] = graph_[i].kind == Kind::input ? Signal{-1, input} : lower(i);
      if (graph_[i].kind == Kind::output) outputs.push_back(signals_[i]);
    }
    for (const auto& [layer, node] : feedbacks_)
      layers_[layer].sources = {later_than(layer, signals_[node], layers_[layer].spec.shape).layer};
    Signal last = outputs.front();
    if (outputs.size() > 1) {
      for (Signal& output : outputs) output = as(output, {output.shape.size()});
      last = add({.type = LayerType::concat, .name = "outputs"}, outputs, {});
      findings_.note(fmt::format("The {} outputs are joined into one, in the order of their names.",
                                 outputs.size()));
    }
    if (layers_.empty() || last.layer + 1 != std::ssize(layers_)) reshape(last, last.shape);
    return std::move(layers_);
  }

 private:
  /// The node of the weights through which neurons hear only themselves, if they can be a recurrent
  /// layer; else -1.
  [[nodiscard]] int recurrent_weights(int index) const {
    const Node& node = graph_[index];
    if (!node.has("v_threshold") || node.inputs.size() != 2 || node.in.size() != 1) return -1;
    const auto serves = [&](const Edge& edge) {
      return !edge.late && graph_[edge.from].kind == Kind::linear && readers_[edge.from] == 1;
    };
    if (!std::ranges::all_of(node.inputs, serves)) return -1;
    for (const Edge& edge : node.inputs) {
      const std::vector<Edge>& behind = graph_[edge.from].inputs;
      if (behind.size() == 1 && behind.front().from == index) return edge.from;
    }
    return -1;
  }

  Signal add(LayerSpec spec, const std::vector<Signal>& sources, const Shape& shape) {
    if (has_neurons(spec.type)) spec.neuron = NeuronSpec{"none"};
    DraftLayer& layer = layers_.emplace_back(DraftLayer{std::move(spec)});
    for (const Signal& source : sources) layer.sources.push_back(source.layer);
    return {static_cast<int>(layers_.size()) - 1, shape};
  }

  Signal reshape(const Signal& signal, const Shape& shape) {
    return add({.type = LayerType::reshape, .name = "reshape", .shape = shape}, {signal}, shape);
  }

  Signal as(const Signal& signal, const Shape& shape) {
    return signal.shape == shape ? signal : reshape(signal, shape);
  }

  /// A feedback layer must read a later one.
  Signal later_than(int layer, const Signal& signal, Shape shape) {
    return signal.layer > layer ? as(signal, shape) : reshape(signal, shape);
  }

  Signal arriving(const Edge& edge) {
    if (!edge.late) return signals_[edge.from];
    const Node& source = graph_[edge.from];
    const Shape shape = shape_of(source.out);
    const Signal signal = add(
        {.type = LayerType::feedback, .name = source.name + "_before", .shape = shape}, {}, shape);
    feedbacks_.emplace_back(signal.layer, edge.from);
    return signal;
  }

  /// The sum of the node's inputs, in any shape.
  Signal gather(const Node& node) {
    if (node.inputs.size() == 1) return arriving(node.inputs.front());
    std::vector<Signal> terms;
    terms.reserve(node.inputs.size());
    for (const Edge& edge : node.inputs) terms.push_back(as(arriving(edge), shape_of(node.in)));
    return add({.type = LayerType::sum, .name = node.name + "_sum"}, terms, shape_of(node.in));
  }

  Signal lower(int index) {
    const Node& node = graph_[index];
    switch (node.kind) {
      case Kind::linear: {
        const Shape shape = shape_of(node.out);
        const Signal signal = add({.name = node.name, .size = shape.size()}, {gather(node)}, shape);
        layers_.back().arrays["weight"] = floats_of(node.values("weight"));
        layers_.back().set_bias(bias_of(node));
        return signal;
      }
      case Kind::conv:
      case Kind::pool:
        return lower_window(node);
      case Kind::delay:
        return lower_delay(node);
      case Kind::neuron:
        return lower_neurons(index);
      default:
        return gather(node);
    }
  }

  Signal lower_window(const Node& node) {
    const Signal input = as(gather(node), shape_of(node.in));
    const Shape shape = shape_of(node.out);
    LayerSpec spec = window_of(node);
    spec.name = node.name;
    const Signal signal = add(spec, {input}, shape);
    DraftLayer& layer = layers_.back();
    if (node.kind == Kind::conv) {
      layer.arrays["weight"] = kernels_of(node, spec);
      layer.set_bias(bias_of(node));
      return signal;
    }
    const double weight =
        node.type == "AvgPool2d" ? 1.0 / spec.kernel.height / spec.kernel.width : 1;
    if (const ConvDescriptor descriptor =
            window_of(spec, input.shape, {.pooling = true, .overhang = true});
        descriptor.y.out == shape.height && descriptor.x.out == shape.width) {
      layer.spec.weight = weight;
      return signal;
    }
    // Our pools keep a last window that hangs over the edge, and NIR's drop it.
    layer.spec.type = LayerType::conv;
    layer.spec.size = layer.spec.groups = shape.channels;
    layer.spec.frozen = true;
    layer.arrays["weight"] = floats_of({weight});
    return signal;
  }

  Signal lower_delay(const Node& node) {
    const std::vector<double> delays = per_neuron(node, "delay");
    Shape shape = shape_of(node.in);
    if (std::ssize(delays) > shape.channels) shape = {shape.size()};
    const Signal signal =
        add({.type = LayerType::delay, .name = node.name}, {as(gather(node), shape)}, shape);
    for (const double delay : delays) {
      const double steps = std::rint(delay / stepping_.dt);
      if (steps < 0 || steps > 1e5)
        findings_.problem(node.title(), fmt::format("a delay of {:g} steps", steps));
      if (std::abs(delay / stepping_.dt - steps) > 1e-3)
        findings_.note(fmt::format("The delays of {} are rounded to whole steps.", node.title()));
      layers_.back().delay_steps.push_back(static_cast<int>(std::clamp(steps, 0.0, 1e5)));
    }
    return signal;
  }

  /// The edge from the weights that these neurons alone read, if that is all they get.
  [[nodiscard]] const Edge* own_synapses(int index) const {
    const Node& node = graph_[index];
    if (node.inputs.size() != (own_weights_[index] >= 0 ? 2 : 1)) return nullptr;
    const Edge& edge = node.inputs[node.inputs.front().from == own_weights_[index] ? 1 : 0];
    const Kind kind = graph_[edge.from].kind;
    const bool weights = kind == Kind::linear || kind == Kind::conv || kind == Kind::pool;
    const bool fits = !edge.late && weights && readers_[edge.from] == 1 &&
                      signals_[edge.from].shape == shape_of(node.in);
    return fits ? &edge : nullptr;
  }

  Signal lower_neurons(int index) {
    const Node& node = graph_[index];
    const Shape shape = shape_of(node.in);
    const Edge* edge = own_synapses(index);
    const Signal signal = edge != nullptr
                              ? signals_[edge->from]
                              : add({.type = LayerType::neurons}, {as(gather(node), shape)}, shape);
    DraftLayer& layer = layers_[signal.layer];
    layer.spec.name = node.layer.empty() ? node.name : node.layer;
    set_neurons(node, stepping_, layer, findings_);
    if (own_weights_[index] < 0 || edge == nullptr) return signal;
    const Node& own = graph_[own_weights_[index]];
    layer.spec.type = LayerType::recurrent;
    layer.arrays["recurrent_weight"] = floats_of(own.values("weight"));
    std::vector<double> bias = bias_of(graph_[edge->from]);
    std::ranges::transform(bias, bias_of(own), bias.begin(), std::plus{});
    layer.spec.bias.reset();
    layer.set_bias(bias);
    return signal;
  }

  const Graph& graph_;
  const Stepping& stepping_;
  Findings& findings_;
  std::vector<int> readers_;
  std::vector<Signal> signals_;
  std::vector<int> own_weights_;
  std::vector<DraftLayer> layers_;
  std::vector<std::pair<int, int>> feedbacks_;  ///< A layer, and the node that it reads.
};

}  // namespace

std::vector<DraftLayer> lower(const Graph& graph, const Shape& input, const Stepping& stepping,
                              Findings& findings) {
  return Lowering(graph, stepping, findings).run(input);
}

}  // namespace snn::nir
