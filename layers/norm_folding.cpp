#include "layers/norm_folding.hpp"

#include <algorithm>
#include <cmath>

#include "core/ops/batch_norm.hpp"
#include "core/spec.hpp"
#include "graph/nodes/product.hpp"
#include "graph/transfer.hpp"
#include "layers/lower.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

/// `prefix` begins the names of the parameters of one current.
void fold_norm(const Graph& graph, const Layer& layer, const std::string& prefix,
               Parameters& parameters) {
  const auto take = [&](const char* role) {
    return std::move(parameters.extract(prefix + role).mapped().values);
  };
  const std::vector<float> scales = take("norm_scale");
  const std::vector<float> shifts = take("norm_shift");
  const std::vector<float> means = take("running_mean");
  const std::vector<float> variances = take("running_variance");
  if (std::ranges::min(variances) < 0)
    throw InputError(layer.about("its running_variance is negative."));

  const Index channels = std::ssize(scales);
  std::vector<float>& biases =
      parameters
          .try_emplace(prefix + "current_bias", Array{{channels}, std::vector<float>(channels)})
          .first->second.values;
  std::vector<double> factors(channels);
  for (Index c = 0; c < channels; ++c) {
    factors[c] = scales[c] / std::sqrt(double{variances[c]} + ops::FinishNorm::epsilon);
    biases[c] = static_cast<float>((double{biases[c]} - means[c]) * factors[c] + shifts[c]);
  }
  // With weight norm the weights are only a direction. Both are stored with the outputs last.
  const std::string name = prefix + (parameters.contains(prefix + "gain") ? "gain" : "weight");
  const Parameter& about = *std::ranges::find(graph.parameters(), name, &Parameter::name);
  std::vector<float>& values = parameters.at(name).values;
  for (Index i = 0; i < std::ssize(values); ++i) {
    const Index stored = about.stored ? about.stored(i) : i;
    values[i] = static_cast<float>(values[i] * factors[stored % channels]);
  }
}

}  // namespace

std::optional<Model> fold_batch_norms(const Model& model) {
  const auto is_normed = [](const LayerSpec& spec) { return is_batch_norm(spec.norm); };
  if (std::ranges::none_of(model.network.layers, is_normed)) return std::nullopt;
  const Graph graph = lower(model.network);
  pack_parameters(graph, model.parameters);  // For its checks.
  Model folded = model;
  for (std::size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    LayerSpec& spec = folded.network.layers[i];
    if (!is_normed(spec) || graph.find<Product>(&layer) == nullptr ||
        spec.weight_bits.value_or(model.network.weight_bits) > 0) {
      continue;
    }
    fold_norm(graph, layer, layer.summary.name + "/", folded.parameters);
    if (layer.dynamics->currents > 1)
      fold_norm(graph, layer, layer.summary.name + "/imag_", folded.parameters);
    spec.norm = Norm::none;
    spec.norm_scale = 1;
    spec.bias = 0;
  }
  return folded;
}

}  // namespace snn
