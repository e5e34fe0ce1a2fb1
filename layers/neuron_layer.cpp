#include "layers/neuron_layer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/spec.hpp"
#include "graph/nodes/batch_norm.hpp"
#include "graph/nodes/bias.hpp"
#include "graph/nodes/delayed_weights.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/norm.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/nodes/unfolding.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

Neurons::Design as_part(Neurons::Design design, Part part) {
  design.context.part = part;
  design.dynamics = derive_dynamics(design.spec, design.context);
  return design;
}

const Neurons& add(Graph& graph, const std::vector<ValueId>& currents,
                   const Neurons::Design& design) {
  return graph.append(Neurons::make(graph, currents, design));
}

ValueId add_batch_norm(Builder& layer, ValueId current, const std::string& prefix,
                       const Dynamics& dynamics) {
  const LayerSpec& spec = layer.spec;
  if (dynamics.quantized()) {
    throw InputError(fmt::format(
        "a batch norm scales its currents, which the integer neurons of model \"{}\" cannot "
        "do.\n  Use the norm mean.",
        spec.neuron->model));
  }
  BatchNorm::Design design{spec.norm_scale, spec.norm == Norm::fixed_batch || spec.frozen};
  const NeuronSpec neuron = complete(*spec.neuron);
  if (spec.norm == Norm::tdbn && neuron.values.contains("threshold"))
    design.scale *= neuron.values.at("threshold");
  if (layer.graph.writer(current)->is<Product>()) design.bias = spec.bias;
  return layer.add<BatchNorm>(current, design, prefix);
}

/// Some models have the norm between two of their stages. The first of these is added here, and
/// `design` becomes the second.
ValueId normalize(Builder& layer, ValueId current, const std::string& prefix,
                  Neurons::Design& design) {
  if (layer.spec.norm == Norm::none) return current;
  if (is_batch_norm(layer.spec.norm))
    return add_batch_norm(layer, current, prefix, design.dynamics);
  if (design.dynamics.norm_inside && !design.context.recurrent) {
    current = add(layer.graph, {current}, as_part(design, Part::before_norm)).output();
    design = as_part(design, Part::after_norm);
  }
  const bool fixed = layer.spec.norm == Norm::fixed_mean || layer.spec.frozen;
  return layer.add<MeanNorm>(current, fixed, design.dynamics.quantizer, prefix);
}

bool is_hidden(const Builder& layer) {
  return std::ranges::any_of(std::span(layer.network.layers).subspan(layer.index + 1),
                             [](const LayerSpec& later) { return has_neurons(later.type); });
}

ValueId add_product(Builder& layer, const Current& current, ValueId input,
                    const ConvDescriptor& descriptor, std::unique_ptr<Parametrization> weights) {
  const Quantizer& chip = current.dynamics.quantizer;
  const ValueId product = layer.add<Product>(input, descriptor, std::move(weights), chip);
  if (!layer.spec.bias || is_batch_norm(layer.spec.norm)) return product;
  return layer.add<Bias>(product, *layer.spec.bias, chip, current.prefix);
}

void check_size(const LayerSpec& spec) {
  if (spec.size < 1)
    throw InputError(fmt::format("its size is {}; it must be at least 1.", spec.size));
}

}  // namespace

ValueId add_neurons(Builder& layer, const NeuronLayer& kind) {
  Graph& graph = layer.graph;
  const InputSpec timing = graph.timing(layer.input());
  const NeuronContext context{timing.dt_ms, timing.steps, graph[layer.input()].filtered,
                              kind.recurrent != nullptr};
  Neurons::Design design = as_part({*layer.spec.neuron, context, {}}, kind.part);
  if (context.recurrent && !design.dynamics.fires()) {
    throw InputError(
        fmt::format("its neurons must fire, and those of model \"{}\" do not.", design.spec.model));
  }
  Layer& made = graph.layers.back();
  made.neuron = design.spec;
  made.context = design.context;
  made.dynamics = design.dynamics;

  const auto first_parameter = static_cast<int>(graph.parameters().size());
  const std::size_t first_node = graph.nodes.size();
  std::vector<ValueId> currents = fork(graph, layer.input(), design.dynamics.currents);
  for (std::size_t i = 0; i < currents.size(); ++i) {
    const std::string prefix = i == 0 ? "" : "imag_";
    currents[i] = kind.current(layer, {currents[i], design.dynamics, prefix});
    currents[i] = normalize(layer, currents[i], prefix, design);
  }
  if (design.dynamics.output == Output::current) return currents.front();
  if (design.dynamics.mixing)
    currents.front() = layer.add<TimeMixing>(currents.front(), *design.dynamics.mixing);

  const bool weighted = std::ranges::any_of(
      std::span(graph.nodes).subspan(first_node),
      [](const std::unique_ptr<Node>& node) { return node->as<Product>() != nullptr; });
  const bool normalized = is_batch_norm(layer.spec.norm) && layer.spec.norm != Norm::fixed_batch;
  for (int i = first_parameter; i < std::ssize(graph.parameters()); ++i) {
    const std::string& role = graph.parameters()[i].role;
    if (weighted && made.fires() && !layer.spec.weight_scale && !normalized &&
        (role.ends_with("weight") || role.ends_with("gain"))) {
      made.scalable.push_back(static_cast<ParameterId>(i));
    }
  }

  design.penalized = definition_of(layer.spec.type).penalized && is_hidden(layer);
  if (kind.recurrent) {
    auto [weights, offset] = kind.recurrent(design.dynamics);
    made.neurons = &graph.add<Recurrent>(currents, design, std::move(weights), offset).neurons();
  } else {
    made.neurons = &add(graph, currents, design);
  }
  made.spikes = made.neurons->spikes();
  made.summary.neuron = design.spec.model;
  design.context.filtered = false;
  graph.output_psp = derive_dynamics(design.spec, design.context).psp;
  return made.neurons->output();
}

WeightDesign weights_of(const LayerSpec& spec, const ConvDescriptor& descriptor, double usual_scale,
                        const std::string& prefix) {
  return {.descriptor = descriptor,
          .scale = spec.weight_scale.value_or(usual_scale),
          .norm = spec.weight_norm,
          .bits = *spec.weight_bits,
          .prefix = prefix};
}

ValueId dense_current(Builder& layer, const Current& current) {
  Graph& graph = layer.graph;
  const LayerSpec& spec = layer.spec;
  check_size(spec);
  const Shape in = layer.shape();
  const WeightDesign design = weights_of(spec, {{}, {}, in.size(), spec.size},
                                         current.dynamics.dense_weight_scale, current.prefix);
  if (!spec.synaptic_delay) {
    return add_product(layer, current, current.input, design.descriptor,
                       std::make_unique<LearnedWeights>(graph, in, design, current.dynamics));
  }
  if (spec.weight_norm) throw InputError("synaptic delays need a layer without weight_norm.");
  const int taps = DelayedWeights::taps(graph.timing(current.input), *spec.synaptic_delay);
  const ValueId unfolded = layer.add<Unfolding>(current.input, taps);
  return add_product(layer, current, unfolded, {{}, {}, graph[unfolded].shape.size(), spec.size},
                     std::make_unique<DelayedWeights>(graph, current.input, design,
                                                      *spec.synaptic_delay, current.dynamics));
}

ValueId conv_current(Builder& layer, const Current& current, bool transposed) {
  check_size(layer.spec);
  ConvDescriptor window = window_of(layer.spec, layer.shape(), {.transposed = transposed});
  // A few groups are faster as one full convolution, with zeros between them.
  if (layer.spec.groups > 4) window.groups = layer.spec.groups;
  WeightDesign design =
      weights_of(layer.spec, window, current.dynamics.conv_weight_scale, current.prefix);
  design.dense = false;
  design.groups = layer.spec.groups;
  return add_product(
      layer, current, current.input, window,
      std::make_unique<LearnedWeights>(layer.graph, layer.shape(), design, current.dynamics));
}

ValueId pooled_current(Builder& layer, const Current& current, bool transposed) {
  const ConvDescriptor window = window_of(
      layer.spec, layer.shape(), {.pooling = true, .transposed = transposed, .overhang = true});
  const float weight = current.dynamics.quantizer(
      static_cast<float>(layer.spec.weight.value_or(current.dynamics.pool_weight())));
  if (weight == 0) {
    throw InputError(
        "its weight is 0, or rounds to it, so nothing would pass.\n  Set its weight, or lower the "
        "neurons' weight_exponent.");
  }
  return layer.add<Pool>(current.input, window, weight);
}

}  // namespace snn
