#include "layers/resolved_layers.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/spec.hpp"
#include "cpu/backend.hpp"
#include "graph/executor.hpp"
#include "layers/lower.hpp"
#include "layers/norm_folding.hpp"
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

void resolve_neurons(ResolvedLayer& layer, const Layer& made) {
  const LayerSpec& spec = layer.spec;
  const bool input = spec.type == LayerType::input;
  const NeuronSpec neuron = complete(made.neuron);
  NeuronContext context = made.context;
  context.filtered = false;
  const Dynamics dynamics = derive_dynamics(neuron, context);
  if (is_pooling(spec.type)) layer.arrays["weight"] = scalar(*spec.weight);
  for (auto& [kind, array] : layer.arrays) {
    const bool rounded = kind.ends_with("mean") || kind.ends_with("current_bias") ||
                         (input && (kind == "weight" || kind == "bias"));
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

std::vector<ResolvedLayer> resolve_layers(const Model& given) {
  const std::optional<Model> folded = fold_batch_norms(given);
  const Model& model = folded ? *folded : given;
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
    const Layer& made = graph.layers[i];
    const Shape input = sources[i][0] == 0 ? spec.input.shape : summaries[sources[i][0] - 1].shape;
    ResolvedLayer layer{read_basic_layer(graph, made, spec.layers[i]), summaries[i], sources[i],
                        input};
    layer.arrays = arrays_of(layer.name(), used);
    if (has_neurons(layer.spec.type)) resolve_neurons(layer, made);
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
