#include "common/layer_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/format.hpp"

namespace snn::app {

Json axes(const Shape& shape) { return {shape.channels, shape.height, shape.width}; }

void print_layer_table(const Shape& input, const std::vector<LayerSummary>& layers) {
  std::size_t width = std::string_view("layer").size();
  for (const LayerSummary& layer : layers) width = std::max(width, layer.name.size());
  const auto print_row = [&](std::string_view name, std::string_view type, std::string_view neuron,
                             std::string_view shape, std::string_view parameters) {
    print_result(fmt::format("{:{}}  {:14}  {:12}  {:14}  {:>13}", name, width, type, neuron, shape,
                             parameters));
  };
  print_row("layer", "type", "neuron", "output (CxHxW)", "parameters");
  print_row("input", "-", "-", to_string(input), "0");
  for (const LayerSummary& layer : layers) {
    print_row(layer.name, to_string(layer.type), layer.neuron.empty() ? "-" : layer.neuron,
              to_string(layer.shape), format_count(layer.parameters));
  }
}

Json to_json(const std::vector<LayerSummary>& layers) {
  Json rows = Json::array();
  for (const LayerSummary& layer : layers) {
    rows.push_back({{"name", layer.name},
                    {"type", to_string(layer.type)},
                    {"neuron", null_unless(!layer.neuron.empty(), layer.neuron)},
                    {"shape", axes(layer.shape)},
                    {"parameters", layer.parameters}});
  }
  return rows;
}

std::int64_t count_parameters(const std::vector<LayerSummary>& layers) {
  std::int64_t parameters = 0;
  for (const LayerSummary& layer : layers) parameters += layer.parameters;
  return parameters;
}

}  // namespace snn::app
