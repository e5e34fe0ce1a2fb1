// NIR's shapes have no batch axis, but exporters that trace a network leave that of their sample
// in.
#include <algorithm>
#include <utility>

#include "deploy/nir/graph.hpp"

namespace snn::nir {
namespace {

bool has_consistent_shapes(Graph graph) {
  Findings findings;
  infer_shapes(graph, findings);
  return findings.clean();
}

/// Drops the first axis of an array that repeats itself along it.
void drop_repeats(Data& data, std::int64_t batch) {
  if (data.dims.size() < 2 || data.dims.front() != batch) return;
  const auto each = std::ssize(data.values) / batch;
  if (!std::equal(data.values.begin() + each, data.values.end(), data.values.begin())) return;
  data.dims.erase(data.dims.begin());
  data.values.resize(each);
}

void drop_first_axis(Graph& graph, std::int64_t batch) {
  for (Node& node : graph) {
    for (auto& [key, data] : node.data) {
      std::vector<double>& values = data.values;
      if (node.kind == Kind::neuron || node.kind == Kind::delay) {
        drop_repeats(data, batch);
      } else if (key == "shape" && values.size() > 1 &&
                 values.front() == static_cast<double>(batch)) {
        values.erase(values.begin());
        data.dims = {std::ssize(values)};
      }
    }
  }
}

}  // namespace

Dims drop_batch_axes(Graph& graph) {
  if (!graph.front().has("shape") || has_consistent_shapes(graph)) return {};
  Graph trial = graph;
  Dims dropped;
  // A sample may have an axis of time as well.
  while (dropped.size() < 2 && trial.front().values("shape").size() > 1) {
    const double size = trial.front().values("shape").front();
    if (size < 1 || size > 1e9) break;
    dropped.push_back(static_cast<std::int64_t>(size));
    drop_first_axis(trial, dropped.back());
    if (!has_consistent_shapes(trial)) continue;
    graph = std::move(trial);
    return dropped;
  }
  return {};
}

}  // namespace snn::nir
