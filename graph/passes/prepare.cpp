// The order of the passes, and those that every graph needs.
#include <fmt/format.h>

#include <algorithm>

#include "graph/nodes/chunks.hpp"
#include "graph/nodes/feedback.hpp"
#include "graph/nodes/loss.hpp"
#include "graph/passes.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

bool uses_whole_batch(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [](const auto& node) { return node->whole_batch != nullptr; });
}

void require_whole_batch(const Graph& graph, const char* other_norm) {
  if (graph.options.micro_batches > 1) {
    throw InputError(fmt::format(
        "its norm needs the mean of a whole batch, which training.micro_batches={} "
        "cuts into parts.\n  Set training.micro_batches=1, with a smaller batch or more "
        "ranks if memory is short; or, for a model from start_from, use the norm {}.",
        graph.options.micro_batches, other_norm));
  }
  if (!graph.options.recomputing() || graph.options.chunk == graph.options.steps) return;
  throw InputError(fmt::format(
      "its norm needs the mean of whole samples, {}, for a model from start_from, use the norm {}.",
      graph.find<Feedback>() != nullptr
          ? "but a network with feedback takes one step at a time.\n  Remove the norm or"
          : "which recomputation does not keep.\n  Set training.recompute_steps=0 or",
      other_norm));
}

/// Kernels index a chunk of a signal with 32 bits.
void check_size(const Graph& graph, ValueId id) {
  const GraphOptions& options = graph.options;
  const Shape& shape = graph[id].shape;
  const int steps = graph[id].whole_sample ? options.steps : options.chunk;
  const auto fits = [&](double batch) {
    return batch * steps * shape.height * shape.width <= 0x1p30 &&
           batch * steps * shape.size() <= 0x1p32;
  };
  if (fits(options.batch)) return;
  const bool divisible = options.micro_batches > 0 && fits(1) && !uses_whole_batch(graph);
  throw InputError(fmt::format(
      "{} steps of {} samples of {} neurons are too many for one pass; the limits are 2^32 "
      "values and 2^30 pixels.\n  Use a smaller batch or fewer steps.{}",
      steps, options.batch, shape.size(), divisible ? " Or set training.micro_batches." : ""));
}

MemoryPlan plan_memory(const Graph& graph, Backend& backend) {
  MemoryPlan plan =
      trace(graph, backend, graph.options.training ? Mode::training : Mode::inference);
  place_slots(graph, plan);
  return plan;
}

}  // namespace

void split_into_chunks(Graph& graph) {
  GraphOptions& options = graph.options;
  if (options.steps < 1 || options.batch < 1) {
    throw InputError(
        fmt::format("a pass of {} steps and {} samples is empty.", options.steps, options.batch));
  }
  const int wanted = graph.find<Feedback>() != nullptr ? 1 : min(options.chunk, options.steps);
  const int chunk = ceil_div(wanted, graph.time_factor()) * graph.time_factor();
  options.chunk = chunk > 0 ? min(chunk, options.steps) : options.steps;
  if (options.chunk == options.steps || !options.training) return;

  options.carry_state = true;
  options.prepared_input = false;
  graph.nodes.push_back(std::make_unique<JoinChunks>(graph, graph.output));
  graph.output = graph.nodes.back()->output();
  for (ValueId& id : graph.hidden)
    id = graph.nodes.emplace_back(std::make_unique<JoinChunks>(graph, id))->output();
  if (!options.whole_input) return;
  graph.nodes.insert(graph.nodes.begin(), std::make_unique<CutChunk>(graph, graph.input));
  graph.input = graph.nodes.front()->input();
}

void add_loss(Graph& graph) {
  if (graph.options.loss)
    graph.nodes.push_back(std::make_unique<LossNode>(graph, graph.output, *graph.options.loss));
}

void declare_memory(Graph& graph) {
  check_size(graph, graph.input);
  for (const auto& node : graph.nodes) {
    try {
      for (const ValueId id : node->outputs) check_size(graph, id);
      if (node->whole_batch != nullptr) require_whole_batch(graph, node->whole_batch);
      node->declare(graph);
    } catch (const InputError& error) {
      if (node->layer == Node::no_layer) throw;
      throw InputError(graph.layers[node->layer].about(error.what()));
    }
  }
  for (const Layer& layer : graph.layers) {
    if (layer.recorded) graph.keep(layer.shown);
    if (graph.options.keep_spikes) graph.keep(layer.counted());
  }
  graph.keep(graph.input);
  graph.keep(graph.output);
  for (const ValueId id : graph.hidden) graph.keep(id);
}

void mark_gradients(Graph& graph) {
  graph[graph.input].requires_gradient = graph.options.input_gradient;
  for (const auto& node : graph.nodes) {
    node->requires_gradient = node->learns || std::ranges::any_of(node->inputs, [&](ValueId id) {
                                return graph[id].requires_gradient;
                              });
    for (const ValueId id : node->outputs) graph[id].requires_gradient = node->requires_gradient;
  }
}

MemoryPlan compile(Graph& graph, Backend& backend) {
  split_into_chunks(graph);
  add_loss(graph);
  declare_memory(graph);
  mark_gradients(graph);
  if (graph.options.optimize) {
    remove_copies(graph);
    narrow_types(graph);
    fuse_norm_sums(graph, backend);
    fuse_cells(graph, backend);
    fuse_backward(graph, backend);
    fuse_synapses(graph, backend);
    fuse_pools(graph);
    fuse_dense(graph, backend);
    fuse_recurrence(graph, backend);
    keep_spread_spikes(graph, backend);
    share_gradients(graph, backend);
  }
  graph.stages = {graph.whole()};
  MemoryPlan plan = plan_memory(graph, backend);
  if (graph.options.optimize && graph.options.stages) split_into_stages(graph, backend);
  if (graph.stages.size() == 1) return plan;
  // Stages share no memory, and recomputation is there to save it.
  MemoryPlan staged = plan_memory(graph, backend);
  if (staged.bytes <= plan.bytes / 2 * 3) return staged;
  graph.stages = {graph.whole()};
  return plan_memory(graph, backend);
}

}  // namespace snn
