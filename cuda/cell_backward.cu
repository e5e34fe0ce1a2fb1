// The library's cell models, backward in time.
#include "cuda/cell_scans.cuh"
#include "cuda/kernels.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {

void cell_backward(const Stream& stream, const ops::CellBackward& op) {
  if (backward_by_stretches(stream, op)) return;
  CellModels::dispatch(op.cells.kernel.model, &op.cells.kernel.constants,
                       [&]<class Model>(Model, auto c) {
                         check(scan_cells<Model>(stream.handle, op, c), "launch a kernel");
                       });
}

}  // namespace snn::cuda
