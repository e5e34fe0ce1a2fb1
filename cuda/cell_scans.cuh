// The scans of cell models, the library's and its users'; see scan_tile.cuh.
//
// A user's code may be compiled for an older GPU than the one that runs it, as nvcc does by
// default. It then gets 16-bit types all the same, so nothing here may depend on a compute
// capability.
#pragma once

#include "cuda/cell_tile.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "cuda/scan_spikes.cuh"

namespace snn::cuda {

#if __CUDA_ARCH__ >= 800
using DenseBackward = FusedDenseBackward;
#else
/// FusedDenseBackward without tensor cores.
class DenseBackward {
 public:
  __device__ DenseBackward(const ops::FusedBackward& fused_backward, int outputs, int neurons,
                           const Column& column)
      : weights_(fused_backward.dense),
        first_(Index{column.neuron()} * ops::Weights::pitch(DType::bf16, outputs)),
        outputs_(column.neuron() < neurons ? outputs : 0) {}

  __device__ void apply(uint4* tile) const {
    __syncwarp();
#pragma unroll 1
    for (int row = 0; row < tile_steps * word_bits; row += word_bits) {
      float sum = 0;
      for (int k = 0; k < outputs_; ++k)
        sum += load_real(tile, DType::bf16, row + k) * load_real(weights_, DType::bf16, first_ + k);
      __syncwarp();
      store_bf16(tile, row + lane(), sum);
    }
  }

 private:
  const void* weights_;
  Index first_;
  int outputs_;
};
#endif

// The inputs are a copy: a short stretch indexes them at run time, which takes them out of
// registers.
template <bool Whole, class Scan>
__device__ __forceinline__ void forward_stretch(const ops::CellForward& op, const Column& column,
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
  if (op.output.data == nullptr && op.voltage.data == nullptr) return;
  store_stretch(op.output, column, first, length, output);
  store_stretch(op.voltage, column, first, length, voltage);
}

template <class Model>
__global__ void __launch_bounds__(32, 16)
    cells_forward(const SNN_GRID_CONSTANT ops::CellForward op,
                  const SNN_GRID_CONSTANT typename Model::Constants c) {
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
  auto snapshots = snapshot<typename Scan::State>(op.cells, column, 0);

  for (int begin = 0; begin < steps; begin += tile_steps) {
    fetch(begin / tile_steps + 1);
    __pipeline_wait_prior(1);
    __syncwarp();
    const int end = min(begin + tile_steps, steps);
#pragma unroll 1
    for (int first = begin; first < end; first += stretch) {
      const Inputs inputs = tiles.read(first);
      snapshots.save(state);
      snapshots.advance();
      if (first + stretch <= end) {
        forward_stretch<true>(op, column, scan, state, train, first, stretch, inputs);
      } else {
        forward_stretch<false>(op, column, scan, state, train, first, end - first, inputs);
      }
    }
    train.end_tile(begin, end - begin, end - begin);
    __syncwarp();
  }
  stored.save(state);
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
}

template <bool Whole, class Model>
__device__ __forceinline__ void backward_stretch(
    const ops::CellBackward& op, const Column& column, CellScan<Model, Scalar>& scan,
    const typename Model::template State<Scalar>& state, int first, int length, const Inputs inputs,
    const Eight d_output, float d_rate) {
  Inputs d_inputs;
  const auto d_sent = [&](int j) { return fmaf(op.fused_backward.weight, d_output.v[j], d_rate); };
  const auto put = [&](int j, const Currents<Scalar>& d) {
    d_inputs.real.v[j] = d.real;
    d_inputs.imag.v[j] = d.imag;
  };
  if constexpr (!Whole && HasVoltageAdjoint<Model>) {
    const Tensor& from = op.d_voltage;
    const auto d_voltage = [&](int j) {
      return from.data != nullptr ? from.real(column.row(from, first + j), column.neuron()) : 0.0F;
    };
    scan.backward_with_voltage(state, length, inputs, d_sent, d_voltage, put);
  } else {
    scan.template backward<Whole>(state, length, inputs, d_sent, put);
  }
  store_stretch(op.d_real, column, first, length, d_inputs.real);
  if constexpr (Model::currents == 2)
    store_stretch(op.d_imag, column, first, length, d_inputs.imag);
}

template <class Model>
__global__ void __launch_bounds__(32, Model::currents == 1 ? 16 : 10)
    cells_backward(const SNN_GRID_CONSTANT ops::CellBackward op,
                   const SNN_GRID_CONSTANT typename Model::Constants c) {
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
  const DenseBackward dense(op.fused_backward, op.d_output.features, like.features, column);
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
      if (first + stretch <= like.steps && op.d_voltage.data == nullptr) {
        backward_stretch<true>(op, column, scan, state, first, stretch, inputs.read(first),
                               d_outputs.read(first), d_rate);
      } else {
        backward_stretch<false>(op, column, scan, state, first, min(stretch, like.steps - first),
                                inputs.read(first), d_outputs.read(first), d_rate);
      }
    }
    __syncwarp();
  }
  stored.save(scan.adjoint);
  add_neuron_parameters<Model>(op, column, scan.d_neuron_parameters);
}

/// Enqueues a warp for each word of each sample. The tiles fit the 48 KiB that any kernel may have.
template <class Op, class Constants>
cudaError_t launch_cells(void (*kernel)(Op, Constants), int shared_bytes, cudaStream_t stream,
                         const Op& op, const Constants& c) {
  cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                       cudaSharedmemCarveoutMaxShared);
  kernel<<<op.cells.real.batch * op.cells.real.words(), 32, shared_bytes, stream>>>(op, c);
  return cudaGetLastError();
}

template <class Model>
cudaError_t scan_cells(cudaStream_t stream, const ops::CellForward& op,
                       const typename Model::Constants& c) {
  return launch_cells(cells_forward<Model>, InputTiles<Model>::bytes(op.cells), stream, op, c);
}

template <class Model>
cudaError_t scan_cells(cudaStream_t stream, const ops::CellBackward& op,
                       const typename Model::Constants& c) {
  const int shared_bytes = InputTiles<Model>::bytes(op.cells) + TilePair::bytes(op.d_output);
  return launch_cells(cells_backward<Model>, shared_bytes, stream, op, c);
}

}  // namespace snn::cuda
