// Cell models, backward in time; see scan_tile.cuh.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

// The inputs are copies: a short stretch indexes them at run time, which takes them out of
// registers.
template <bool Whole, class Model>
__device__ __forceinline__ void backward(const ops::CellBackward& op, const Column& column,
                                         CellScan<Model, Scalar>& scan,
                                         const typename Model::template State<Scalar>& state,
                                         int first, int length, const Inputs inputs,
                                         const Eight d_output, float d_rate) {
  Inputs d_inputs;
  scan.template backward<Whole>(
      state, length, inputs,
      [&](int j) { return fmaf(op.fused_backward.weight, d_output.v[j], d_rate); },
      [&](int j, const Currents<Scalar>& d) {
        d_inputs.real.v[j] = d.real;
        d_inputs.imag.v[j] = d.imag;
      });
  store_stretch(op.d_real, column, first, length, d_inputs.real);
  if constexpr (Model::currents == 2)
    store_stretch(op.d_imag, column, first, length, d_inputs.imag);
}

template <class Model>
__global__ void __launch_bounds__(32, Model::currents == 1 ? 16 : 10)
    cells_backward(const __grid_constant__ ops::CellBackward op,
                   const __grid_constant__ typename Model::Constants c) {
  using Scan = CellScan<Model, Scalar>;
  using State = typename Scan::State;
  extern __shared__ uint4 memory[];
  uint4* free = memory;
  const Tensor& like = op.cells.real;
  const Column column(like);
  const InputTiles<Model> inputs(free, op.cells);
  const TilePair d_outputs(free, op.d_output);
  const int source = op.d_output.type == DType::f32
                         ? source_piece<DType::f32>(op.fused_backward, like.features, column)
                         : source_piece<DType::bf16>(op.fused_backward, like.features, column);
  const auto fetch = [&](int tile) {
    if (tile >= 0) {
      inputs.fetch(op.cells, column, tile);
      d_outputs.fetch(op.d_output, column, source, tile, op.latency);
    }
    __pipeline_commit();
  };
  int first = (like.steps - 1) / stretch * stretch;
  fetch(first / tile_steps);
  const FusedDenseBackward dense(op.fused_backward, op.d_output.features, like.features, column);
  const float d_rate = op.d_rate != nullptr ? op.d_rate[column.sample] : 0;
  const StoredState<typename Scan::Adjoint> stored(op.state, like, column);
  Scan scan{c, params_of<Model>(op.cells, c, column.neuron()), stored.load()};
  State next = snapshot<State>(op.cells, column, first).load();

  for (int tile = first / tile_steps; tile >= 0; --tile) {
    fetch(tile - 1);
    __pipeline_wait_prior(1);
    if (op.fused_backward.dense != nullptr) dense.apply(d_outputs.stage(tile));
    __syncwarp();
#pragma unroll 1
    for (; first >= tile * tile_steps; first -= stretch) {
      const State state = next;
      next = snapshot<State>(op.cells, column, max(first - stretch, 0)).load();
      if (first + stretch <= like.steps) {
        backward<true>(op, column, scan, state, first, stretch, inputs.read(first),
                       d_outputs.read(first), d_rate);
      } else {
        backward<false>(op, column, scan, state, first, like.steps - first, inputs.read(first),
                        d_outputs.read(first), d_rate);
      }
    }
    __syncwarp();
  }
  stored.save(scan.adjoint);
  add_neuron_parameters<Model>(op, column, scan.d_neuron_parameters);
}

}  // namespace

void cell_backward(const Stream& stream, const ops::CellBackward& op) {
  CellModels::dispatch(
      op.cells.kernel.model, &op.cells.kernel.constants, [&]<class Model>(Model, auto c) {
        prefer_shared(cells_backward<Model>);
        launch_shared(stream, cells_backward<Model>, op.d_real.batch * op.d_real.words(), 32,
                      InputTiles<Model>::bytes(op.cells) + TilePair::bytes(op.d_output), op, c);
      });
}

}  // namespace snn::cuda
