// Cell models, forward in time; see scan_tile.cuh.
#include "cuda/cell_tile.cuh"
#include "cuda/kernels.cuh"
#include "cuda/scan_spikes.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

// The inputs are a copy: a short stretch indexes them at run time, which takes them out of
// registers.
template <bool Whole, class Scan>
__device__ __forceinline__ void forward(const ops::CellForward& op, const Column& column,
                                        const Scan& scan, typename Scan::State& state,
                                        SpikeTrain& train, int first, int length,
                                        const Inputs inputs) {
  Eight output;
  Eight voltage;
  scan.template forward<Whole>(state, length, inputs, [&](int j, const typename Scan::Step& step) {
    train.add(step.spike);
    output.v[j] = step.output;
    voltage.v[j] = step.voltage;
  });
  store_stretch(op.output, column, first, length, output);
  store_stretch(op.voltage, column, first, length, voltage);
}

template <class Model>
__global__ void __launch_bounds__(32, 16)
    cells_forward(const __grid_constant__ ops::CellForward op,
                  const __grid_constant__ typename Model::Constants c) {
  using Scan = CellScan<Model, Scalar>;
  extern __shared__ uint4 memory[];
  uint4* free = memory;
  const Column column(op.cells.real);
  const int steps = op.cells.real.steps;
  const InputTiles<Model> tiles(free, op.cells);
  const auto fetch = [&](int tile) {
    if (tile * tile_steps < steps) tiles.fetch(op.cells, column, tile);
    __pipeline_commit();
  };
  fetch(0);
  const Scan scan{c, params_of<Model>(op.cells, c, column.neuron())};
  const StoredState<typename Scan::State> stored(op.state, op.cells.real, column);
  typename Scan::State state = stored.load();
  SpikeTrain train(op.spikes, column, 0);

  for (int begin = 0; begin < steps; begin += tile_steps) {
    fetch(begin / tile_steps + 1);
    __pipeline_wait_prior(1);
    __syncwarp();
    const int end = min(begin + tile_steps, steps);
#pragma unroll 1
    for (int first = begin; first < end; first += stretch) {
      snapshot<typename Scan::State>(op.cells, column, first).save(state);
      if (first + stretch <= end) {
        forward<true>(op, column, scan, state, train, first, stretch, tiles.read(first));
      } else {
        forward<false>(op, column, scan, state, train, first, end - first, tiles.read(first));
      }
    }
    train.end_tile(begin, end - begin, end - begin);
    __syncwarp();
  }
  stored.save(state);
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
}

}  // namespace

void cell_forward(const Stream& stream, const ops::CellForward& op) {
  CellModels::dispatch(
      op.cells.kernel.model, &op.cells.kernel.constants, [&]<class Model>(Model, auto c) {
        prefer_shared(cells_forward<Model>);
        launch_shared(stream, cells_forward<Model>, op.spikes.batch * op.spikes.words(), 32,
                      InputTiles<Model>::bytes(op.cells), op, c);
      });
}

}  // namespace snn::cuda
