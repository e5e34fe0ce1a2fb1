// The passes that choose types and fuse nodes.
#include "graph/nodes/chunks.hpp"
#include "graph/nodes/gather.hpp"
#include "graph/nodes/product.hpp"
#include "graph/nodes/recurrent.hpp"
#include "graph/passes.hpp"

namespace snn {
namespace {

/// Integer neurons get 16 bits only if those hold every sum exactly. `largest` bounds the sum of
/// the weights' magnitudes.
DType current_type(const Value& input, const Dynamics& dynamics, double largest) {
  if (dynamics.output == Output::current || dynamics.fusable) return DType::f32;
  if (!dynamics.quantized()) return DType::f16;
  const bool small = input.type == DType::bits && largest * input.gain <= 32767;
  return small && dynamics.truncates && !dynamics.cell ? DType::i16 : DType::f32;
}

/// A convolution would round its input itself, and its fast kernels take no f32.
bool rounds_its_input(const Node* node) {
  const auto* product = node != nullptr ? node->as<Product>() : nullptr;
  return product != nullptr && !product->integer() && product->descriptor().in_pixels() > 1 &&
         !product->descriptor().y.transposed;
}

}  // namespace

void narrow_types(Graph& graph) {
  if (!graph.options.mixed) return;
  const auto* cut = graph.find<CutChunk>();
  const ValueId read = cut != nullptr ? cut->output() : graph.input;
  if (graph.options.rounded_input && rounds_its_input(graph.reader(read)))
    graph[graph.input].type = graph[read].type = DType::bf16;
  for (const auto& node : graph.nodes) {
    const auto* product = node->as<Product>();
    const auto* pool = node->as<Pool>();
    if (product == nullptr && pool == nullptr) continue;
    if (const std::optional<Dynamics>& dynamics = graph.layers[node->layer].dynamics) {
      graph[node->output()].type =
          current_type(graph[node->input()], *dynamics,
                       product != nullptr ? product->largest_sum() : pool->largest_sum());
    }
  }
}

void fuse_backward(Graph& graph, const Backend& backend) {
  if (graph.options.recomputing()) return;
  for (const auto& node : graph.nodes) {
    const Node* reader = node->as<Neurons>() != nullptr ? graph.reader(node->output()) : nullptr;
    if (reader == nullptr) continue;
    std::optional<FusedBackward>& fused = graph[node->output()].fused_backward;
    if (const auto* gather = reader->as<Gather>()) fused = gather->as_fused_backward();
    const auto* product = reader->as<Product>();
    if (product != nullptr && product->descriptor().dense() &&
        backend.fuses_backward(product->descriptor(), graph.arithmetic())) {
      fused = product->as_fused_backward();
    }
  }
}

void fuse_recurrence(Graph& graph, Backend& backend) {
  for (const auto& node : graph.nodes) {
    auto* recurrent = dynamic_cast<Recurrent*>(node.get());
    if (recurrent == nullptr || !recurrent->neurons().dynamics().fusable) continue;
    recurrent->use(backend.recurrence(graph[node->output()].shape.size(), graph.arithmetic(),
                                      graph.options.training));
  }
}

}  // namespace snn
