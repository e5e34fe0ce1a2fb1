// The pass that lets gradients share their memory.
#include <algorithm>

#include "graph/nodes/bias.hpp"
#include "graph/nodes/fused_cells.hpp"
#include "graph/nodes/junctions.hpp"
#include "graph/nodes/product.hpp"
#include "graph/passes.hpp"

namespace snn {
namespace {

/// Whether the node that writes a value only reads its gradient, and on the main stream.
bool leaves_gradient(const Graph& graph, ValueId id) {
  const Node* writer = graph.writer(id);
  return writer != nullptr && writer->is<Fork, Join, Cells, FusedCells, BatchNorm>();
}

/// Whether no node before `position` writes a value with the gradient of `view`, but for `view`.
bool is_spent_by(const Graph& graph, ValueId view, std::size_t position) {
  return std::ranges::none_of(std::span(graph.nodes).first(position + 1), [&](const auto& node) {
    return std::ranges::any_of(node->outputs, [&](ValueId id) {
      return id != view && graph[id].gradient == graph[view].gradient;
    });
  });
}

void add_in_place(Graph& graph, const Fork& fork, const Backend& backend) {
  if (fork.outputs.size() != 2 || !leaves_gradient(graph, fork.input())) return;
  const auto first = std::ranges::find_if(graph.nodes, [&](const auto& node) {
    return std::ranges::find_first_of(node->inputs, fork.outputs) != node->inputs.end();
  });
  auto* product = first != graph.nodes.end() ? dynamic_cast<Product*>(first->get()) : nullptr;
  if (product == nullptr || !backend.can_add(product->planned_backward(graph))) return;
  const ValueId other = fork.outputs[product->input() == fork.outputs[0] ? 1 : 0];
  if (graph.reader(other) == nullptr || !is_spent_by(graph, other, first - graph.nodes.begin()))
    return;
  graph[fork.input()].gradient = graph[product->input()].gradient = graph[other].gradient;
  product->add_to_gradient();
}

/// A product only reads the gradient of its output. It may do so on a side stream, but the gradient
/// of a bias's output is shared with no earlier node that could overwrite it.
void pass_through(Graph& graph, const Bias& bias) {
  const Node* writer = graph.writer(bias.input());
  if (writer != nullptr && writer->is<Product>())
    graph[bias.input()].gradient = graph[bias.output()].gradient;
}

}  // namespace

void share_gradients(Graph& graph, const Backend& backend) {
  if (graph.options.recomputing()) return;
  for (std::size_t i = graph.nodes.size(); i-- > 0;) {
    if (const auto* fork = graph.nodes[i]->as<Fork>()) add_in_place(graph, *fork, backend);
    if (const auto* bias = graph.nodes[i]->as<Bias>()) pass_through(graph, *bias);
    const auto* join = graph.nodes[i]->as<Join>();
    if (join == nullptr || join->concatenates()) continue;
    for (const ValueId term : join->inputs) {
      if (leaves_gradient(graph, term)) graph[term].gradient = graph[join->output()].gradient;
    }
  }
}

}  // namespace snn
