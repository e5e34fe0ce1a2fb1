// The pass that lets the layers of a graph that recomputes run side by side.
#include <algorithm>
#include <span>

#include "graph/nodes/feedback.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/passes.hpp"

namespace snn {
namespace {

using Nodes = std::span<const std::unique_ptr<Node>>;

/// The value that some nodes read and none of them writes, if there is exactly one.
std::optional<ValueId> only_input(Nodes nodes) {
  std::vector<ValueId> inputs;
  for (const auto& node : nodes)
    inputs.insert(inputs.end(), node->inputs.begin(), node->inputs.end());
  for (const auto& node : nodes) {
    for (const ValueId id : node->outputs) std::erase(inputs, id);
  }
  return inputs.size() == 1 ? std::optional(inputs.front()) : std::nullopt;
}

bool has_recurrence(Nodes nodes) {
  return std::ranges::any_of(nodes,
                             [](const auto& node) { return node->template is<Recurrent>(); });
}

/// The spikes that a stage would read if it began at a node. Empty if none should begin there.
std::optional<ValueId> link_before(const Graph& graph, const Backend& backend, std::size_t node) {
  const Nodes before = Nodes(graph.nodes).first(node);
  const Nodes after = Nodes(graph.nodes).subspan(node);
  const int layer = after.front()->layer;
  if (before.back()->layer == Node::no_layer || layer <= before.back()->layer) return {};
  if (!graph.nodes[graph.nodes_of(graph.layers[layer]).second - 1]->requires_gradient) return {};
  // The blocks of a recurrent kernel wait for each other, so two such kernels could each take the
  // room that the other needs.
  if (backend.has_queues() && has_recurrence(before) && has_recurrence(after)) return {};
  const std::optional<ValueId> link = only_input(after);
  if (!link || graph[*link].type != DType::bits) return {};
  const Value& spikes = graph[*link];
  return !spikes.requires_gradient || (backend.has_queues() && !spikes.fused_backward)
             ? link
             : std::nullopt;
}

/// Where the parameters of a layer and of those after it begin.
Index first_float(const Graph& graph, int layer) {
  for (const Layer& later : std::span(graph.layers).subspan(layer)) {
    const auto own = std::ranges::find(graph.parameters(), later.summary.name, &Parameter::layer);
    if (own != graph.parameters().end()) return own->offset;
  }
  return graph.parameter_floats();
}

}  // namespace

void split_into_stages(Graph& graph, const Backend& backend) {
  // A stage's kept input has no room for a past that the caller sets.
  if (!graph[graph.output].whole_sample || graph.options.callers_state) return;
  if (graph.find<Feedback>() != nullptr) return;
  for (std::size_t node = 1; node < graph.nodes.size(); ++node) {
    const std::optional<ValueId> link = link_before(graph, backend, node);
    if (!link) continue;
    Stage& last = graph.stages.back();
    Stage next = last;
    ++next.index;
    next.first_node = last.end_node = node;
    next.first_float = last.end_float = first_float(graph, graph.nodes[node]->layer);
    next.in = last.out = {graph[*link].base, graph.add_slot(Slot::Kind::permanent)};
    graph.stages.push_back(next);
  }
}

}  // namespace snn
