// The passes that fuse nodes.
#include <algorithm>

#include "graph/nodes/attention.hpp"
#include "graph/nodes/bias.hpp"
#include "graph/nodes/fused_cells.hpp"
#include "graph/nodes/fused_responses.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/max_pool.hpp"
#include "graph/nodes/product.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/nodes/scale.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/passes.hpp"
#include "snn/detail/own_model.hpp"

namespace snn {
namespace {

/// A fused scan has a thread for several neurons, so over many steps it needs a large layer.
bool suits_fused_scan(const Graph& graph, const Cells& cells, bool normed) {
  const Value& current = graph[cells.input()];
  const bool shared_parameters =
      std::ranges::all_of(cells.stored(), [](const Cells::Stored& own) { return own.count == 1; });
  if (normed && graph.input_spec.takes_sequences()) return false;  // It knows of no padding.
  const bool large = Index{graph.options.batch} * current.shape.size() >= (1 << 17);
  return shared_parameters && !graph.layers[cells.layer].recorded &&
         current.shape.channels % ops::FusedBackward::run == 0 &&
         (ceil_div(graph.options.steps, current.time_factor) <= few_steps || (normed && large));
}

/// Whether a node turns spikes into currents that nothing needs but these neurons, in this pass.
bool is_only_for(const Graph& graph, const Node& synapses, const Responses& neurons) {
  return neurons.inputs == synapses.outputs && graph[synapses.input()].type == DType::bits &&
         !graph.layers[neurons.layer].recorded &&
         graph[graph[synapses.output()].data].kind == Slot::Kind::scratch;
}

/// Whether a pool's neurons go backward from a stored gradient alone, to one that a scan reads.
bool has_plain_backward(const Graph& graph, const Pool& pool, const Responses& neurons) {
  return graph[pool.input()].fused_backward && !graph[neurons.output()].fused_backward &&
         !neurons.design().penalized && !graph.options.carry_state;
}

/// How a scan gets the gradient of its spikes, if a narrow dense layer alone reads them.
std::optional<FusedBackward> through_dense_layer(const Graph& graph, const Backend& backend,
                                                 const Node& scan) {
  const auto* product = dynamic_cast<const Product*>(graph.reader(scan.output()));
  if (product == nullptr || !product->descriptor().dense() ||
      !backend.fuses_backward(product->descriptor(), graph.arithmetic())) {
    return {};
  }
  return product->as_fused_backward();
}

/// Lets a scan read its gradient through the next node. A scan with latency needs the first steps
/// of the next chunk's gradient, which are then kept for that node's currents; nothing else looks
/// ahead in those. This changes Executor::adjoint(), so it is not done if the caller carries the
/// state.
void read_through(Graph& graph, const Node& scan, const std::optional<FusedBackward>& next) {
  Value& sent = graph[scan.output()];
  sent.fused_backward = sent.future > 0 && graph.options.callers_state ? std::nullopt : next;
  if (sent.fused_backward) graph.look_ahead(next->currents, sent.future);
}

template <class Primitive>
std::unique_ptr<Primitive> take_node(std::unique_ptr<Node>& node) {
  return std::unique_ptr<Primitive>(static_cast<Primitive*>(node.release()));
}

}  // namespace

void remove_copies(Graph& graph) {
  if (!graph.options.training) return;  // Exporters know a layer by these nodes.
  for (std::size_t i = 0; i + 1 < graph.nodes.size(); ++i) {
    const auto* scale = graph.nodes[i]->as<Scale>();
    Node& next = *graph.nodes[i + 1];
    if (scale == nullptr || !scale->design().is_identity() || !next.is<Cells, BatchNorm>() ||
        next.inputs != scale->outputs) {
      continue;
    }
    const Value& source = graph[scale->input()];
    if (source.type == DType::bits || source.lag != 0 || source.base == graph.input) continue;
    next.inputs = scale->inputs;
    graph.nodes.erase(graph.nodes.begin() + static_cast<Index>(i));
  }
}

void fuse_norm_sums(Graph& graph, const Backend& backend) {
  if (!graph.options.training) return;
  for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
    auto* product = dynamic_cast<Product*>(graph.nodes[i - 1].get());
    auto* norm = dynamic_cast<BatchNorm*>(graph.nodes[i].get());
    if (product == nullptr || norm == nullptr || norm->inputs != product->outputs ||
        norm->whole_batch == nullptr || !backend.takes_sums(product->planned_forward(graph))) {
      continue;
    }
    product->sum_for(*norm);
    norm->leave_sums_to_product();
  }
}

void fuse_cells(Graph& graph, Backend& backend) {
  if (!graph.options.mixed || graph.options.carry_state) return;
  auto& nodes = graph.nodes;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    const auto* cells = nodes[i]->as<Cells>();
    if (cells == nullptr) continue;
    const bool normed = nodes[i - 1]->is<BatchNorm>() && nodes[i - 1]->layer == cells->layer;
    FusedScans* kernels = backend.fused_scans(cells->kernel());
    if (kernels == nullptr || !suits_fused_scan(graph, *cells, normed)) continue;

    const ValueId current = normed ? nodes[i - 1]->input() : cells->input();
    const Node* writer = graph.writer(current);
    // No other node reads such currents, so their gradient can take their place.
    if (writer != nullptr && writer->layer == cells->layer &&
        writer->is<Product, Pool, Attention, Bias, TimeMixing>()) {
      graph.set_type(current, DType::bf16);
      graph[current].gradient = graph[current].data;
    }
    if (graph[current].type != DType::bf16) continue;
    nodes[i] = std::make_unique<FusedCells>(graph, take_node<Cells>(nodes[i]),
                                            normed ? take_node<BatchNorm>(nodes[i - 1]) : nullptr,
                                            *kernels);
    if (normed) nodes.erase(nodes.begin() + static_cast<Index>(--i));
  }
}

void fuse_backward(Graph& graph, const Backend& backend) {
  for (const auto& node : graph.nodes) {
    const Node* reader = node->is<Neurons, FusedCells>() ? graph.reader(node->output()) : nullptr;
    if (reader == nullptr) continue;
    const auto* cells = node->as<Cells>();
    if (cells != nullptr &&
        backend.prefers_stored_gradient(cells->kernel(), graph.planned(cells->input())))
      continue;
    if (const auto* gather = reader->as<Gather>())
      read_through(graph, *node, gather->as_fused_backward());
    if (const auto* pool = reader->as<MaxPool>(); pool != nullptr && node->is<FusedCells>())
      read_through(graph, *node, pool->as_fused_backward(graph));
    if (reader->is<Product>() && node->is<Neurons>())
      read_through(graph, *node, through_dense_layer(graph, backend, *node));
  }
}

void fuse_synapses(Graph& graph, Backend& backend) {
  const GraphOptions& options = graph.options;
  // These scans may keep their state in units of their own, which a caller could not set or read.
  const bool long_chunks =
      options.recomputing() && options.chunk > few_steps && !options.callers_state;
  if (!options.mixed || (options.carry_state && !long_chunks) || options.exact_gradient) return;
  for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
    auto* product = dynamic_cast<Product*>(graph.nodes[i - 1].get());
    const auto* neurons = graph.nodes[i]->as<Responses>();
    if (product == nullptr || neurons == nullptr || !is_only_for(graph, *product, *neurons))
      continue;
    SynapseScans* kernels =
        backend.synapse_scans(product->descriptor(), neurons->planned_forward(graph));
    if (kernels == nullptr) continue;
    if (product->learns) {
      const auto* gather = dynamic_cast<const Gather*>(graph.reader(neurons->output()));
      read_through(graph, *neurons,
                   gather != nullptr ? gather->as_fused_backward(2) : std::nullopt);
    }
    graph.nodes[i] = std::make_unique<FusedResponses>(
        graph, *product, take_node<Responses>(graph.nodes[i]), *kernels);
  }
}

void fuse_pools(Graph& graph) {
  for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
    auto* pool = dynamic_cast<Pool*>(graph.nodes[i - 1].get());
    auto* neurons = dynamic_cast<Responses*>(graph.nodes[i].get());
    if (pool == nullptr || neurons == nullptr || !is_only_for(graph, *pool, *neurons)) continue;
    neurons->fuse(*pool);
    auto* before = i > 1 ? dynamic_cast<FusedResponses*>(graph.nodes[i - 2].get()) : nullptr;
    if (before != nullptr && graph.reader(before->output()) == pool &&
        has_plain_backward(graph, *pool, *neurons))
      before->try_to_fuse(*pool, *neurons, graph.options.batch);
  }
}

void fuse_dense(Graph& graph, const Backend& backend) {
  for (std::size_t i = 1; i < graph.nodes.size(); ++i) {
    auto* product = dynamic_cast<Product*>(graph.nodes[i - 1].get());
    auto* neurons = dynamic_cast<Responses*>(graph.nodes[i].get());
    if (product != nullptr && neurons != nullptr && is_only_for(graph, *product, *neurons))
      neurons->try_to_fuse(graph, *product, backend);
  }
}

void fuse_recurrence(Graph& graph, Backend& backend) {
  for (const auto& node : graph.nodes) {
    auto* recurrent = dynamic_cast<Recurrent*>(node.get());
    if (recurrent == nullptr || graph.layers[node->layer].sends_voltage) continue;
    const Dynamics& dynamics = recurrent->neurons().dynamics();
    if (dynamics.cell && !dynamics.fusable) continue;
    using enum RecurrentLayer::Kind;
    const bool is_own = dynamics.model == detail::OwnModel::index;
    const RecurrentLayer layer{!dynamics.cell ? responses
                               : is_own       ? own
                                              : cells,
                               graph[node->output()].shape.size(), graph.options.batch,
                               graph.arithmetic(), graph.options.training};
    Recurrence* kernels = backend.recurrence(layer);
    recurrent->use(kernels, layer, graph);
    if (kernels != nullptr && kernels->takes_fused_backward(layer))
      read_through(graph, *node, through_dense_layer(graph, backend, *node));
  }
}

}  // namespace snn
