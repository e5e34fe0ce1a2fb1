#pragma once

#include <vector>

#include "apps/common/inputs.hpp"
#include "snn/simulator.hpp"

namespace snn::app {

/// The batch and the chunk for playing `steps` steps: those asked for, else the fastest.
SimulatorOptions choose_sizes(const SimOptions& options, const InputReader& reader,
                              const std::vector<LayerSummary>& layers, const InputSpec& input,
                              const Device& device);

/// The fewest steps that every layer takes a whole number of its own for.
int common_time_factor(const std::vector<LayerSummary>& layers);

}  // namespace snn::app
