// What training needs to know of samples that differ in length, or have a label at each step.
#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"
#include "snn/dataset.hpp"

namespace snn {

/// For Executor::set_lengths. Throws InputError if there is padding, and the graph would count it.
std::vector<int> lengths_for(const Graph& graph, std::span<const Sample* const> samples);

/// A label for each step of the graph's output, or -1 where a step is not scored: in the padding,
/// outside the loss's region, and where the sample has none.
std::vector<int> scored_labels(const Sample& sample, const LossSpec& loss, const Graph& graph);

}  // namespace snn
