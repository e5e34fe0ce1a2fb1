#include "layers/lower.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "graph/nodes/delay.hpp"
#include "graph/nodes/feedback.hpp"
#include "graph/nodes/junctions.hpp"
#include "graph/nodes/neurons.hpp"
#include "layers/builder.hpp"
#include "layers/sources.hpp"
#include "snn/error.hpp"
#include "snn/simulator.hpp"

namespace snn {
namespace {

constexpr const char* voltage_suffix = "/voltage";

void check_hidden(const NetworkSpec& spec, const std::vector<std::string>& hidden) {
  std::vector<std::string> layers;
  layers.reserve(spec.layers.size());
  for (std::size_t i = 0; i < spec.layers.size(); ++i) layers.push_back(layer_name(spec, i));
  for (const std::string& name : hidden) {
    if (std::ranges::count(hidden, name) > 1)
      throw InputError(fmt::format("the hidden output \"{}\" is named twice.", name));
    const auto has = [&](const std::string& own) {
      return name == own || name == own + voltage_suffix;
    };
    if (std::ranges::any_of(layers, has)) continue;
    throw InputError(fmt::format(
        "the network has no hidden output \"{}\".\n  Give LAYER or LAYER{}. The layers are {}.",
        name, voltage_suffix, fmt::join(layers, ", ")));
  }
}

/// Connects the layers. Source 0 is the network's input, and source i + 1 is layer i.
class Lowering {
 public:
  Lowering(const NetworkSpec& spec, Graph& graph)
      : spec_(spec), graph_(graph), sources_(find_sources(spec)), readers_(sources_.size() + 1) {
    readers_.back() = 1;  // The loss reads the last.
    for (const auto& own : sources_) {
      for (const std::size_t source : own) ++readers_[source];
    }
    for (std::size_t i = 0; i < spec.layers.size(); ++i)
      readers_[i + 1] += hidden(layer_name(spec, i)) != nullptr ? 1 : 0;
    offer(graph.input);
  }

  void add_layer(std::size_t index) {
    within(index, [&] { offer(lower_layer(index)); });
    if (ValueId* sent = hidden(layer_name(spec_, index))) *sent = take(index + 1);
    for (std::size_t reader = 0; reader < index; ++reader) {
      if (sources_[reader].front() != index + 1) continue;
      const auto& feedback = *graph_.find<Feedback>(&graph_.layers[reader]);
      within(reader,
             [&] { graph_.add<FeedbackTap>(take(index + 1), feedback).layer = Node::no_layer; });
    }
    if (index + 1 == spec_.layers.size()) graph_.output = take(index + 1);
  }

 private:
  /// Names the layer in any error.
  void within(std::size_t index, const std::function<void()>& work) const {
    try {
      work();
    } catch (const InputError& error) {
      throw InputError(graph_.layers[index].about(error.what()));
    }
  }

  /// The place of an output in Graph::hidden; null unless it is asked for.
  [[nodiscard]] ValueId* hidden(const std::string& name) const {
    const std::vector<std::string>& names = graph_.options.hidden;
    const auto found = std::ranges::find(names, name);
    return found != names.end() ? &graph_.hidden[found - names.begin()] : nullptr;
  }

  /// Makes a value the next source, with a view for each layer that reads it.
  void offer(ValueId value) {
    offered_.push_back(fork(graph_, value, readers_[offered_.size()]));
    if (offered_.back().size() > 1) graph_.nodes.back()->layer = Node::no_layer;
  }

  ValueId take(std::size_t source) {
    const ValueId view = offered_[source].back();
    offered_[source].pop_back();
    return view;
  }

  ValueId lower_layer(std::size_t index) {
    LayerSpec spec = spec_.layers[index];
    spec.name = layer_name(spec_, index);
    spec.neuron = spec.neuron.value_or(spec_.neuron);
    spec.weight_bits = spec.weight_bits.value_or(spec_.weight_bits);
    ValueId* voltage = hidden(spec.name + voltage_suffix);
    const bool recorded =
        voltage != nullptr || std::ranges::count(graph_.options.record, spec.name) > 0;
    Layer& layer = graph_.layers.emplace_back(
        Layer{{spec.name, spec.type, "", {}, 0}, spec.origin, spec.frozen, recorded});
    layer.sends_voltage = voltage != nullptr;
    const std::size_t first_parameter = graph_.parameters().size();

    Builder builder{graph_, spec_, index, spec, {}};
    for (const std::size_t source : sources_[index]) {
      if (source <= index) builder.inputs.push_back(take(source));
    }
    ValueId output = definition_of(spec.type).lower(builder);
    if (spec.delay) output = builder.add<Delay>(output, *spec.delay);
    if (voltage != nullptr) {
      if (layer.neurons == nullptr) throw InputError("it has no neurons, and so no voltage.");
      *voltage = *layer.neurons->sent_voltage();
    }

    const Value& value = graph_[output];
    layer.shown = layer.neurons != nullptr ? layer.neurons->sent() : output;
    layer.summary.shape = value.flat ? Shape{value.shape.size()} : value.shape;
    layer.summary.time_factor = value.time_factor;
    for (const Parameter& parameter : std::span(graph_.parameters()).subspan(first_parameter))
      layer.summary.parameters += parameter.learned ? parameter.count() : 0;
    return output;
  }

  const NetworkSpec& spec_;
  Graph& graph_;
  std::vector<std::vector<std::size_t>> sources_;
  std::vector<int> readers_;  ///< Of each source.
  std::vector<std::vector<ValueId>> offered_;
};

}  // namespace

std::vector<ValueId> fork(Graph& graph, ValueId value, int readers) {
  return readers > 1 ? graph.add<Fork>(value, readers).outputs : std::vector{value};
}

Graph lower(const NetworkSpec& spec, const GraphOptions& options) {
  const InputSpec& input = spec.input;
  if (min(input.shape.channels, min(input.shape.height, input.shape.width)) < 1 ||
      input.steps < 1 || input.dt_ms <= 0 || !std::isfinite(input.dt_ms)) {
    throw InputError(
        fmt::format("the input has shape {} and {} steps of {} ms; all must be positive.",
                    to_string(input.shape), input.steps, input.dt_ms));
  }
  if (spec.layers.empty()) throw InputError("the network has no layers.");

  check_hidden(spec, options.hidden);

  Graph graph(input, options);
  graph.hidden.resize(options.hidden.size());
  graph.output_psp = derive_dynamics(spec.neuron, {input.dt_ms, input.steps}).psp;
  Lowering lowering(spec, graph);
  for (std::size_t i = 0; i < spec.layers.size(); ++i) lowering.add_layer(i);
  const auto slower = std::ranges::find_if(
      graph.layers, [](const Layer& layer) { return layer.summary.time_factor > 1; });
  if (slower != graph.layers.end() && graph.find<Feedback>() != nullptr)
    throw InputError(slower->about("a network with feedback cannot decimate time."));
  return graph;
}

std::vector<LayerSummary> summarize(const NetworkSpec& network) {
  std::vector<LayerSummary> summaries;
  for (const Layer& layer : lower(network, {.training = true}).layers)
    summaries.push_back(layer.summary);
  return summaries;
}

}  // namespace snn
