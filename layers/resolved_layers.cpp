#include "layers/resolved_layers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spec.hpp"
#include "cpu/backend.hpp"
#include "graph/executor.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/product.hpp"
#include "graph/nodes/unfolding.hpp"
#include "layers/lower.hpp"
#include "layers/registry.hpp"
#include "layers/sources.hpp"

namespace snn {
namespace {

Parameters arrays_of(const std::string& layer, Parameters& all) {
  Parameters own;
  for (auto& [name, array] : all) {
    if (name.starts_with(layer + "/")) own[name.substr(layer.size() + 1)] = std::move(array);
  }
  return own;
}

Array scalar(double value) { return {{1}, {static_cast<float>(value)}}; }

std::vector<float> thresholds_of(const ResolvedLayer& layer, const Dynamics& dynamics) {
  if (!dynamics.fires() || dynamics.sends_changes) return {};
  if (dynamics.fixed_threshold) return {static_cast<float>(*dynamics.fixed_threshold)};
  std::vector<float> thresholds = layer.values("threshold");
  if (const auto scale = static_cast<float>(dynamics.scale); scale > 0) {
    for (float& threshold : thresholds) threshold = std::trunc(scale * threshold) / scale;
  }
  return thresholds;
}

void add_neurons(ResolvedLayer& layer, const NeuronSpec& neuron, const InputSpec& timing) {
  const LayerSpec& spec = layer.spec;
  const bool input = spec.type == LayerType::input;
  const Dynamics dynamics =
      derive_dynamics(neuron, {timing.dt_ms, timing.steps, false, is_recurrent(spec.type),
                               input ? Part::encoder : Part::whole});
  if (is_pooling(spec.type))
    layer.arrays["weight"] = scalar(spec.weight.value_or(dynamics.pool_weight()));
  for (auto& [kind, array] : layer.arrays) {
    const bool rounded = kind.ends_with("mean") || kind.ends_with("current_bias") ||
                         (input && (kind == "weight" || kind == "bias")) ||
                         (is_pooling(spec.type) && kind == "weight");
    if (rounded) std::ranges::transform(array.values, array.values.begin(), dynamics.quantizer);
  }
  if (input) layer.arrays.try_emplace("weight", scalar(dynamics.unit_weight));
  for (const NeuronParameterSpec& neuron_parameter : dynamics.neuron_parameters)
    layer.arrays.try_emplace(std::string(neuron_parameter.role), scalar(neuron_parameter.value));
  layer.dynamics = dynamics;
  layer.thresholds = thresholds_of(layer, dynamics);
  layer.spec.neuron = neuron;
}

}  // namespace

const std::vector<float>& ResolvedLayer::values(const std::string& kind) const {
  static const std::vector<float> none;
  const auto found = arrays.find(kind);
  return found == arrays.end() ? none : found->second.values;
}

std::vector<ResolvedLayer> resolve_layers(const Model& model) {
  const NetworkSpec& spec = model.network;
  Executor network(lower(spec), cpu::open());
  network.allocate();
  network.load(model.parameters);
  Parameters used = model.parameters;
  Context ctx = network.context(Mode::inference);
  const Graph& graph = network.graph();
  for (const auto& node : graph.nodes) node->resolve(ctx, used);

  const std::vector<LayerSummary> summaries = summarize(spec);
  const auto sources = find_sources(spec);
  std::vector<ResolvedLayer> layers;
  for (std::size_t i = 0; i < summaries.size(); ++i) {
    ResolvedLayer layer{spec.layers[i], summaries[i], sources[i]};
    layer.spec.name = layer.name();
    layer.input = sources[i][0] == 0 ? spec.input.shape : summaries[sources[i][0] - 1].shape;
    layer.arrays = arrays_of(layer.name(), used);
    if (const auto* pool = graph.find<Pool>(&graph.layers[i])) layer.descriptor = pool->window();
    if (const auto* product = graph.find<Product>(&graph.layers[i])) {
      layer.descriptor = product->descriptor();
      if (graph.find<Unfolding>(&graph.layers[i]) != nullptr)
        layer.descriptor->in_channels = layer.input.size();
    }
    if (has_neurons(layer.spec.type)) {
      add_neurons(layer, complete(layer.spec.neuron.value_or(spec.neuron)),
                  graph.timing(graph.layers[i].shown));
    }
    for (const float steps : layer.values("delay"))
      layer.delay_steps.push_back(static_cast<int>(steps));
    layer.arrays.erase("delay");
    layers.push_back(std::move(layer));
  }
  return layers;
}

Parameters initial_parameters(const NetworkSpec& network) {
  return lower(network).initial_parameters(0);
}

}  // namespace snn
