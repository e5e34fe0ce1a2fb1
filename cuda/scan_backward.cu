// Response models, backward in time; see scan_tile.cuh.
#include "core/number.hpp"
#include "cuda/kernels.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

/// Replaces the slopes from step `lowest` of a tile by step(j), latest first.
template <class Slopes, class Step>
__device__ __forceinline__ void backward_tile(Slopes& slopes, int lowest, const Step& step) {
  if (lowest > 0) {
#pragma unroll 1
    for (int j = tile_steps - 1; j >= lowest; --j) slopes.set(j, step(j));
    return;
  }
  // A store to shared memory would hold back every later load, so the stores come last.
  float results[tile_steps];
#pragma unroll
  for (int j = tile_steps - 1; j >= 0; --j) results[j] = step(j);
#pragma unroll
  for (int j = 0; j < tile_steps; ++j) slopes.set(j, results[j]);
}

template <class Model, DType Type, bool VoltageOnly>
__global__ void __launch_bounds__(32) scan_backward(const __grid_constant__ ops::NeuronBackward op,
                                                    const typename Model::Constants c) {
  constexpr int stages = 3;
  __shared__ Tile<Type> d_spikes[stages];
  __shared__ Tile<Type> slopes[stages];
  const Column column(op.slope);
  const int source = source_piece<Type>(op.fused_backward, op.slope.features, column);
  const int tiles = ceil_div(op.slope.steps, +tile_steps);
  // Tiles count back from the last step, so the earliest may begin before step 0.
  const auto first_of = [&](int tile) { return op.slope.steps - (tile + 1) * tile_steps; };
  const auto fetch = [&](int tile) {
    if (tile < tiles) {
      d_spikes[tile % stages].fetch(op.d_spikes, column, source, first_of(tile) + op.latency);
      slopes[tile % stages].fetch(op.slope, column, Tile<Type>::piece_of(column.word),
                                  first_of(tile));
    }
    __pipeline_commit();
  };
  for (int tile = 0; tile < stages - 1; ++tile) fetch(tile);
  const FusedDenseBackward dense(op.fused_backward, op.d_spikes.features, op.slope.features,
                                 column);
  const float d_rate = op.d_rate != nullptr ? op.d_rate[column.sample] : 0;
  const StoredState<typename Model::template Adjoint<Scalar>> stored(op.state, op.slope, column);
  auto adjoint = stored.load();

  for (int tile = 0; tile < tiles; ++tile) {
    Tile<Type>& d = d_spikes[tile % stages];
    Tile<Type>& slope = slopes[tile % stages];
    fetch(tile + stages - 1);
    __pipeline_wait_prior(stages - 1);
    if (Type == DType::bf16 && op.fused_backward.dense != nullptr) dense.apply(d.data);
    __syncwarp();
    backward_tile(slope, op.state != nullptr ? -first_of(tile) : 0, [&](int j) {
      const float d_voltage = Model::d_voltage(c, adjoint, slope.get(j),
                                               fmaf(op.fused_backward.weight, d.get(j), d_rate));
      return VoltageOnly ? d_voltage : Model::adjoint(c, adjoint, d_voltage);
    });
    __syncwarp();
    slope.flush(op.d_current, column, first_of(tile));
  }
  stored.save(adjoint);
}

template <class Model, DType Type>
auto kernel_for(const ops::NeuronBackward& op) {
  return op.voltage_only ? scan_backward<Model, Type, true> : scan_backward<Model, Type, false>;
}

}  // namespace

void neuron_backward(const Stream& stream, const ops::NeuronBackward& op) {
  if (backward_by_chunks(stream, op) || backward_in_halves(stream, op)) return;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    const auto kernel = op.slope.type == DType::f32 ? kernel_for<Model, DType::f32>(op)
                                                    : kernel_for<Model, DType::bf16>(op);
    launch_overlapping(stream, kernel, op.slope.batch * op.slope.words(), 32, op, c);
  });
}

}  // namespace snn::cuda
