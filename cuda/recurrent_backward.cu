// A recurrent layer, backward in time; see recurrent.cuh.
#include "cuda/recurrent.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {

void backward(const Stream& stream, const ops::RecurrentBackward& op) {
  if (op.scan.cells.real.features <= max_small) {
    backward_small(stream, op);
    return;
  }
  const ops::NeuronKernel& kernel = op.scan.cells.kernel;
  CellModels::dispatch(kernel.model, &kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::recurs) launch_groups(stream, layer_backward<Model, Circuit>, op, c);
  });
}

}  // namespace snn::cuda::recurrent
