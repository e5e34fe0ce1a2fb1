// A recurrent layer, forward in time; see recurrent.cuh.
#include "cuda/recurrent.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {

bool fits(const Stream& stream, int neurons) {
  constexpr int partial_bytes = 9 * 1024;
  const Layout layout{neurons};
  return layout.members() <= stream.multiprocessors &&
         layout.shared_bytes() + partial_bytes <= stream.shared_bytes;
}

std::size_t workspace_bytes(const Tensor& spikes) {
  const Index places = Index{ceil_div(spikes.batch, +samples)} * samples;
  return Layout::ticket_bytes + places * Layout{spikes.features}.exchange_pieces() * sizeof(uint4);
}

void forward(const Stream& stream, const ops::RecurrentForward& op) {
  if (op.weights.type == DType::bf16 && op.scan.spikes.features <= max_small) {
    forward_small(stream, op);
    return;
  }
  // Events win while the weights stay in the first-level cache, or a step reads few of them.
  const auto neurons = static_cast<float>(op.scan.spikes.features);
  const bool sparse = neurons <= 256 || op.density * neurons * neurons < 24000;
  if (op.weights.type == DType::f32 || (sparse && op.scan.spikes.features <= max_by_events)) {
    forward_by_events(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) launch_groups(stream, layer_forward<Model, Circuit>, op, c);
  });
}

}  // namespace snn::cuda::recurrent
