// The cell models through the circuit of recurrent_small.cuh.
#include "cuda/recurrent_small.cuh"
#include "neurons/models.hpp"

namespace snn::cuda::recurrent {

void forward_small(const Stream& stream, const ops::RecurrentForward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(cells.kernel.model, &cells.kernel.constants,
                       [&]<class Model>(Model, auto c) {
                         if constexpr (Model::recurs)
                           launch(stream, layer_forward<Model, SmallCircuit>, cells.real.batch,
                                  cells.real.pitch(), op, c);
                       });
}

void backward_small(const Stream& stream, const ops::RecurrentBackward& op) {
  const ops::Cells& cells = op.scan.cells;
  CellModels::dispatch(cells.kernel.model, &cells.kernel.constants,
                       [&]<class Model>(Model, auto c) {
                         if constexpr (Model::recurs)
                           launch(stream, layer_backward<Model, SmallCircuit>, cells.real.batch,
                                  cells.real.pitch(), op, c);
                       });
}

}  // namespace snn::cuda::recurrent
