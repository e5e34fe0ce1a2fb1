// A network's layers, as a table and as JSON.
#pragma once

#include <cstdint>
#include <vector>

#include "common/json.hpp"
#include "snn/simulator.hpp"

namespace snn::app {

Json axes(const Shape& shape);
Json to_json(const std::vector<LayerSummary>& layers);
void print_layer_table(const Shape& input, const std::vector<LayerSummary>& layers);
std::int64_t count_parameters(const std::vector<LayerSummary>& layers);

}  // namespace snn::app
