// The passes that choose the types of values in mixed precision.
#include <algorithm>

#include "graph/nodes/attention.hpp"
#include "graph/nodes/batch_norm.hpp"
#include "graph/nodes/cells.hpp"
#include "graph/nodes/chunks.hpp"
#include "graph/nodes/dropout.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/junctions.hpp"
#include "graph/nodes/max_pool.hpp"
#include "graph/nodes/product.hpp"
#include "graph/nodes/time_mixing.hpp"
#include "graph/passes.hpp"

namespace snn {
namespace {

/// Float neurons get 16 bits only if the currents that fire them are well within their range, since
/// calibration may go far beyond those. Integer ones get them only if they hold every sum exactly.
/// `largest` bounds the sum of the weights' magnitudes.
DType current_type(const Value& input, const Dynamics& dynamics, double largest) {
  if (dynamics.output == Output::current || dynamics.fusable) return DType::f32;
  const bool in_range = dynamics.threshold_input >= 0x1p-10 &&
                        dynamics.threshold_input + dynamics.inhibition <= 0x1p10;
  if (!dynamics.quantized()) return in_range ? DType::f16 : DType::f32;
  const bool small = input.type == DType::bits && largest * input.gain <= 32767;
  return small && dynamics.truncates && !dynamics.cell ? DType::i16 : DType::f32;
}

/// A convolution would round its input itself, and its fast kernels take no f32.
bool rounds_its_input(const Node* node) {
  const auto* product = node != nullptr ? node->as<Product>() : nullptr;
  return product != nullptr && !product->integer() && product->descriptor().in_pixels() > 1 &&
         !product->descriptor().y.transposed;
}

/// The primitives that read and write numbers of any type, and carry nothing from chunk to chunk.
bool takes_any_type(const Node& node) {
  return node.is<Join, Gate, Pool, MaxPool, Dropout, BatchNorm, Attention>();
}

/// Whether a value leads to a convolution or a batch norm, and nothing reads it that needs f32.
/// Such values are large, and are rounded in the end anyway.
class Rounding {
 public:
  explicit Rounding(const Graph& graph) : graph_(graph), gains_(graph.values().size()) {
    for (std::size_t i = graph.nodes.size(); i-- > 0;) {
      const Node& node = *graph.nodes[i];
      const auto leads = [&](ValueId id) { return gains_[static_cast<int>(id)]; };
      const bool passes_on = node.is<Fork>() || takes_any_type(node);
      const bool gains = rounds_its_input(&node) || node.is<BatchNorm>() ||
                         (node.is<Cells>() && graph.options.steps <= few_steps) ||
                         (passes_on && std::ranges::any_of(node.outputs, leads));
      for (const ValueId id : node.inputs) gains_[static_cast<int>(id)] = gains;
    }
  }

  [[nodiscard]] bool pays(ValueId id) const {
    return gains_[static_cast<int>(id)] && graph_[graph_[id].data].kind == Slot::Kind::scratch &&
           is_readable(id);
  }

 private:
  [[nodiscard]] bool is_readable(ValueId id) const {
    const Node* reader = graph_.reader(id);
    if (reader == nullptr) return false;
    if (reader->is<Fork>())
      return std::ranges::all_of(reader->outputs, [&](ValueId view) { return is_readable(view); });
    return rounds_its_input(reader) || takes_any_type(*reader) || reader->is<Cells>();
  }

  const Graph& graph_;
  std::vector<bool> gains_;
};

void narrow_currents(Graph& graph, const Node& node) {
  const std::optional<Dynamics>& dynamics = graph.layers[node.layer].dynamics;
  if (!dynamics || !node.is<Product, Pool, BatchNorm, Attention, TimeMixing>()) return;
  const auto* product = node.as<Product>();
  const auto* pool = node.as<Pool>();
  const double largest = product != nullptr ? product->largest_sum()
                         : pool != nullptr  ? pool->largest_sum()
                                            : 0x1p30;
  const Node* reader = graph.reader(node.output());
  const bool normed = reader != nullptr && reader->is<BatchNorm>();
  graph.set_type(node.output(),
                 normed ? DType::bf16 : current_type(graph[node.input()], *dynamics, largest));
}

}  // namespace

void narrow_types(Graph& graph) {
  if (!graph.options.mixed) return;
  const auto* cut = graph.find<CutChunk>();
  const ValueId read = cut != nullptr ? cut->output() : graph.input;
  if (graph.options.rounded_input && rounds_its_input(graph.reader(read)))
    graph[graph.input].type = graph[read].type = DType::bf16;
  const bool integer = std::ranges::any_of(graph.layers, [](const Layer& layer) {
    return layer.dynamics && layer.dynamics->quantized();
  });
  const Rounding rounding(graph);
  for (const auto& node : graph.nodes) {
    if (node->layer == Node::no_layer || node->outputs.empty()) continue;
    narrow_currents(graph, *node);
    const ValueId id = node->output();
    if (!integer && graph[id].type == DType::f32 &&
        (takes_any_type(*node) || node->is<Product>()) && rounding.pays(id))
      graph.set_type(id, DType::bf16);
  }
}

void keep_spread_spikes(Graph& graph, const Backend& backend) {
  constexpr std::size_t large = std::size_t{75} << 20U;
  const GraphOptions& options = graph.options;
  if (!options.mixed || !options.training || options.carry_state) return;
  for (const auto& node : graph.nodes) {
    auto* product = dynamic_cast<Product*>(node.get());
    if (product == nullptr || !product->learns || !rounds_its_input(product)) continue;
    const Value& input = graph[product->input()];
    if (input.type == DType::bits && input.gain == 1 &&
        backend.spread_bytes(product->planned_forward(graph)) >= large) {
      product->keep_spread(graph);
    }
  }
}

}  // namespace snn
