// A recurrent layer, forward in time; see recurrent.cuh.
#include "cuda/recurrent.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {
namespace {

/// Events win while the weights stay in the first-level cache, or a step reads few of them.
bool by_events(int neurons, DType weights, float density) {
  const bool sparse =
      neurons <= 256 || density * static_cast<float>(neurons) * static_cast<float>(neurons) < 24000;
  return (weights == DType::f32 || sparse) && neurons <= max_by_events;
}

}  // namespace

bool by_tensor_cores(const Stream& stream, int neurons, DType weights) {
  const Layout layout{neurons};
  return weights == DType::bf16 && layout.members() <= stream.multiprocessors &&
         4 * layout.words() <= Layout::exchange_pieces &&
         Circuit::shared_bytes(neurons) + Circuit::static_bytes <= stream.shared_bytes;
}

// Playback in fp32 takes each sum in the order of its inputs, as only the events do.
bool fits(const Stream& stream, const RecurrentLayer& layer) {
  const bool listed = layer.kind == RecurrentLayer::Kind::cells;
  if (layer.weights == DType::f32 && !layer.training)
    return listed && layer.neurons <= max_by_events;
  return plain_pays(stream, layer) || (layer.kind != RecurrentLayer::Kind::own &&
                                       by_tensor_cores(stream, layer.neurons, layer.weights));
}

// Where a layer spans several blocks, they wait for each other at every step.
bool is_slower_than_product(const RecurrentLayer& layer, float density) {
  using enum RecurrentLayer::Kind;
  if (layer.kind == cells) return !by_events(layer.neurons, layer.weights, density);
  return layer.kind == own || layer.neurons > max_small;
}

std::size_t workspace_bytes(const Tensor& spikes) {
  return max(Layout::workspace_bytes(spikes.batch), plain_workspace_bytes(spikes));
}

void run(const Stream& stream, const ops::RecurrentForward& op) {
  if (op.weights.type == DType::bf16 && op.scan.spikes.features <= max_small) {
    forward_small(stream, op);
    return;
  }
  if (by_events(op.scan.spikes.features, op.weights.type, op.density)) {
    forward_by_events(stream, op);
    return;
  }
  if (!by_tensor_cores(stream, op.scan.spikes.features, op.weights.type)) {
    forward_plain(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs)
      launch_circuit(stream, layer_forward<Model, Circuit>, op.scan.cells.real, op, c);
  });
}

}  // namespace snn::cuda::recurrent
