#include "train/divergence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/spec.hpp"
#include "layers/basic_layer.hpp"
#include "snn/error.hpp"

namespace snn {

std::string feedback_advice(const NetworkSpec& network) {
  std::string advice;
  for (const LayerSpec& layer : basic_layers(network)) {
    if (!is_recurrent(layer.type)) continue;
    advice += fmt::format(
        "\n  It may grow with each pass through the feedback of \"{}\": lower its {}, or its "
        "neuron's scale_grad or surrogate_scale.",
        layer.name, layer.type == LayerType::kwta ? "weight" : "recurrent_weight_scale");
  }
  return advice;
}

void diverged(const Config& config, const std::string& when, const std::string& what) {
  throw DivergenceError(fmt::format(
      "{}: {} is not finite.\n  Lower the learning rate{}.{}", when, what,
      config.training.optimizer.clip_norm > 0 ? "" : ", or set training.optimizer.clip_norm",
      feedback_advice(config.network)));
}

std::string gradient_of(const std::string& layer) {
  return fmt::format("the gradient of layer \"{}\"", layer);
}

void require_finite(const Checkpoint& state, const Graph& graph) {
  for (const Parameter& parameter : graph.parameters()) {
    const auto check = [&](const Parameters& arrays, const char* whose) {
      const std::vector<float>& values = arrays.at(parameter.name()).values;
      if (std::ranges::all_of(values, [](float x) { return std::isfinite(x); })) return;
      diverged(state.config, fmt::format("by step {}", state.step),
               fmt::format("the {}{} of layer \"{}\"", whose, parameter.role, parameter.layer));
    };
    check(state.parameters, "");
    for (const auto& [name, moment] : state.optimizer) check(moment, "optimizer's moment for the ");
  }
}

}  // namespace snn
