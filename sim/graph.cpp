#include "sim/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "core/spec.hpp"
#include "layers/decimation.hpp"
#include "layers/delay.hpp"
#include "layers/dropout.hpp"
#include "layers/feedback.hpp"
#include "layers/filters.hpp"
#include "layers/gather.hpp"
#include "layers/junctions.hpp"
#include "sim/builder.hpp"
#include "sim/sources.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

bool is_chain(const NetworkSpec& spec) {
  return std::ranges::all_of(spec.layers,
                             [](const LayerSpec& layer) { return layer.from.empty(); });
}

class Builder {
 public:
  Builder(const NetworkSpec& spec, Graph& graph)
      : spec_(spec), graph_(graph), plan_(graph.plan), sources_(find_sources(spec)) {
    readers_.resize(sources_.size() + 1);
    readers_.back() = 1;  // The loss reads the last.
    for (const auto& own : sources_) {
      for (const std::size_t source : own) ++readers_[source];
    }
    offer(graph.input);
  }

  void add_stage(std::size_t index) {
    LayerSpec layer = spec_.layers[index];
    layer.name = layer_name(spec_, index);
    layer.neuron = layer.neuron.value_or(spec_.neuron);
    layer.weight_bits = layer.weight_bits.value_or(spec_.weight_bits);
    try {
      graph_.stages.push_back(lower(layer, index));
    } catch (const InputError& error) {
      throw InputError(about_layer(spec_, index, error.what()));
    }
    offer(graph_.output);
    for (const auto& [reader, feedback] : feedbacks_) {
      if (sources_[reader].front() != index + 1) continue;
      try {
        snn::append<FeedbackTap>(graph_, take(index + 1), *feedback);
      } catch (const InputError& error) {
        throw InputError(about_layer(spec_, reader, error.what()));
      }
    }
    if (index + 1 == spec_.layers.size()) graph_.output = take(index + 1);
  }

 private:
  /// Makes a value the next source, with a view for each layer that reads it.
  void offer(ValueId value) { offered_.push_back(fork(graph_, value, readers_[offered_.size()])); }

  ValueId take(std::size_t source) {
    const ValueId view = offered_[source].back();
    offered_[source].pop_back();
    return view;
  }

  template <class Kind, class... Arguments>
  void append(Arguments&&... arguments) {
    graph_.output =
        snn::append<Kind>(graph_, graph_.output, std::forward<Arguments>(arguments)...).output();
  }

  [[nodiscard]] Shape shape() const { return plan_[graph_.output].shape; }

  [[nodiscard]] Dynamics dynamics_of(const NeuronSpec& neuron, bool filtered) const {
    const InputSpec timing = plan_.timing(graph_.output);
    return derive_dynamics(neuron, {timing.dt_ms, timing.steps, filtered});
  }

  Stage lower(const LayerSpec& layer, std::size_t index) {
    const std::vector<std::string>& record = plan_.options().record;
    const bool recorded = std::find(record.begin(), record.end(), layer.name) != record.end();
    const std::size_t first_parameter = plan_.parameters().size();
    Stage stage{{layer.name, layer.type, "", {}, 0}};

    if (layer.type != LayerType::feedback) graph_.output = take(sources_[index].front());
    if (has_neurons(layer.type)) {
      graph_.output = add_neuron_layer(graph_, graph_.output, layer, recorded,
                                       index < last_with_neurons(), stage);
    } else {
      add_plain(layer, index);
    }
    if (layer.delay || layer.type == LayerType::delay) {
      append<Delay>(layer.name, layer.delay.value_or(DelaySpec{}), layer.frozen);
    }
    stage.end = graph_.layers.size();
    stage.shown = stage.neurons != nullptr ? stage.neurons->sent() : graph_.output;
    if (recorded) plan_.keep(stage.shown);
    if (plan_.options().keep_spikes) plan_.keep(stage.counted());
    flattened_ = is_chain(spec_) && (layer.type == LayerType::flatten ||
                                     (flattened_ && layer.type == LayerType::dropout));
    stage.summary.shape = flattened_ ? Shape{shape().size(), 1, 1} : shape();
    stage.summary.time_factor = plan_[graph_.output].lineage.time_factor;
    for (std::size_t i = first_parameter; i < plan_.parameters().size(); ++i) {
      if (plan_.parameters()[i].learned) stage.summary.parameters += plan_.parameters()[i].count();
    }
    return stage;
  }

  [[nodiscard]] std::size_t last_with_neurons() const {
    std::size_t index = spec_.layers.size() - 1;
    while (index > 0 && !has_neurons(spec_.layers[index].type)) --index;
    return index;
  }

  void add_plain(const LayerSpec& layer, std::size_t index) {
    switch (layer.type) {
      case LayerType::flatten:
        if (shape().channels != shape().size() && !flattened_later(index)) {
          append<Gather>(Gather::averaging(shape(), shape().size()));
        }
        break;
      case LayerType::average:
        append<Gather>(Gather::averaging(shape(), layer.size));
        break;
      case LayerType::dropout:
        if (plan_.options().training) append<Dropout>(layer.probability, static_cast<int>(index));
        break;
      case LayerType::psp:
        add_filters(layer, learnable_psp(index));
        break;
      case LayerType::filter_bank:
        add_filters(layer,
                    {.filters = layer.size,
                     .length = whole_steps(layer.length_ms, plan_.timing(graph_.output).dt_ms),
                     .scale = layer.weight_scale.value_or(1)});
        break;
      case LayerType::sum:
      case LayerType::concat:
        for (std::size_t i = 1; i < sources_[index].size(); ++i) {
          append<Join>(take(sources_[index][i]), layer.type == LayerType::concat);
        }
        break;
      case LayerType::decimate:
        if (steps_singly(spec_)) throw InputError("a network with feedback cannot decimate time.");
        append<Decimation>(layer.size);
        break;
      case LayerType::reshape:
        if (shape() != layer.shape) append<Gather>(Gather::reshaping(shape(), layer.shape));
        break;
      case LayerType::feedback: {
        auto feedback = std::make_unique<Feedback>(plan_, layer.shape);
        feedbacks_[index] = feedback.get();
        graph_.output = feedback->output();
        graph_.layers.push_back(std::move(feedback));
        break;
      }
      default:
        break;
    }
  }

  /// Whether the next layer that looks at the shape flattens its input anyway.
  [[nodiscard]] bool flattened_later(std::size_t index) const {
    for (; is_chain(spec_) && index + 1 < spec_.layers.size() && !spec_.layers[index].delay;
         ++index) {
      const LayerType type = spec_.layers[index + 1].type;
      if (type != LayerType::dropout) return is_dense(type) || type == LayerType::average;
    }
    return false;
  }

  /// Starts as the PSP kernel of the next neurons if they give up their own, else as an impulse.
  [[nodiscard]] Filters::Design learnable_psp(std::size_t index) const {
    const auto next =
        std::find_if(spec_.layers.begin() + static_cast<Index>(index), spec_.layers.end(),
                     [](const LayerSpec& l) { return has_neurons(l.type); });
    const NeuronSpec neuron =
        next == spec_.layers.end() ? spec_.neuron : next->neuron.value_or(spec_.neuron);
    std::vector<float> kernel = dynamics_of(neuron, false).psp;
    if (dynamics_of(neuron, true).psp == kernel) {
      kernel.assign(least<std::size_t>(kernel.size(), plan_.timing(graph_.output).steps), 0);
      kernel[0] = 1;
    }
    return {.filters = 1, .length = static_cast<int>(kernel.size()), .initial = kernel};
  }

  void add_filters(const LayerSpec& layer, const Filters::Design& design) {
    const Shape in = shape();
    if (plan_[graph_.output].type == DType::bits) append<Gather>(Gather::interleaving(in, 1));
    append<Filters>(layer.name, design, layer.frozen);
    if (design.filters > 1 && in.channels != in.size()) {
      append<Gather>(Gather::interleaving(in, design.filters));
    }
  }

  const NetworkSpec& spec_;
  Graph& graph_;
  Plan& plan_;
  std::vector<std::vector<std::size_t>> sources_;
  std::vector<int> readers_;  ///< Of each source.
  std::vector<std::vector<ValueId>> offered_;
  std::map<std::size_t, const Feedback*> feedbacks_;  ///< By layer.
  bool flattened_ = false;
};

DType input_type(const NetworkSpec& spec, const PlanOptions& options) {
  if (!options.real_input && !spec.input.sum_events) return DType::bits;
  // In mixed precision it would round them itself, and its fast kernels take no f32.
  const LayerSpec& first = spec.layers.front();
  const bool rounds = options.rounded_input && options.mixed && is_chain(spec) &&
                      first.type == LayerType::conv &&
                      spec.input.shape.size() > spec.input.shape.channels &&
                      !derive_dynamics(first.neuron.value_or(spec.neuron), {1.0, 1}).quantized();
  return rounds ? DType::bf16 : DType::f32;
}

}  // namespace

std::vector<ValueId> fork(Graph& graph, ValueId value, int readers) {
  return readers > 1 ? append<Fork>(graph, value, readers).views() : std::vector{value};
}

int time_factor(const NetworkSpec& spec) {
  int factor = 1;
  for (const LayerSummary& layer : summarize(spec)) factor = std::lcm(factor, layer.time_factor);
  return factor;
}

bool steps_singly(const NetworkSpec& spec) {
  return std::ranges::count(spec.layers, LayerType::feedback, &LayerSpec::type) > 0;
}

Graph build_graph(const NetworkSpec& spec, const PlanOptions& options) {
  const InputSpec& input = spec.input;
  if (least(input.shape.channels, least(input.shape.height, input.shape.width)) < 1 ||
      input.steps < 1 || input.dt_ms <= 0 || !std::isfinite(input.dt_ms)) {
    throw InputError(
        fmt::format("the input has shape {} and {} steps of {} ms; all must be positive.",
                    to_string(input.shape), input.steps, input.dt_ms));
  }
  if (options.steps < 1 || options.batch < 1) {
    throw InputError(
        fmt::format("a pass of {} steps and {} samples is empty.", options.steps, options.batch));
  }
  if (spec.layers.empty()) throw InputError("the network has no layers.");

  Graph graph{Plan(options, input)};
  graph.input = graph.output = graph.plan.add_value(input.shape, input_type(spec, options),
                                                    {.needs_gradient = options.input_gradient});
  graph.output_psp = derive_dynamics(spec.neuron, {input.dt_ms, input.steps}).psp;
  Builder builder(spec, graph);
  for (std::size_t i = 0; i < spec.layers.size(); ++i) builder.add_stage(i);
  graph.plan.keep(graph.input);
  graph.plan.keep(graph.output);
  return graph;
}

std::vector<LayerSummary> summarize(const NetworkSpec& network) {
  std::vector<LayerSummary> layers;
  for (const Stage& stage : build_graph(network, {.training = true}).stages) {
    layers.push_back(stage.summary);
  }
  return layers;
}

}  // namespace snn
