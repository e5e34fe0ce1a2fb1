// A recurrent layer, backward in time; see recurrent.cuh.
#include "cuda/recurrent.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {

void run(const Stream& stream, const ops::RecurrentBackward& op) {
  if (!by_tensor_cores(stream, op.scan.cells.real.features, op.weights.type)) {
    backward_plain(stream, op);
    return;
  }
  if (op.scan.cells.real.features <= max_small) {
    backward_small(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs)
      launch_circuit(stream, layer_backward<Model, Circuit>, op.scan.cells.real, op, c);
  });
}

}  // namespace snn::cuda::recurrent
