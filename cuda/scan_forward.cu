// Response models, forward in time; see scan_tile.cuh.
#include "core/number.hpp"
#include "cuda/kernels.cuh"
#include "cuda/scan_spikes.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

/// Runs step(j), which returns the slope, for the first `length` steps of a tile.
template <bool KeepSlope, class Slopes, class Step>
__device__ __forceinline__ void forward_tile(Slopes& slopes, int length, bool unrolled,
                                             const Step& step) {
  if (!unrolled) {
#pragma unroll 1
    for (int j = 0; j < length; ++j) {
      const float slope = step(j);
      if constexpr (KeepSlope) slopes.set(j, slope);
    }
    return;
  }
  // A store to shared memory would hold back every later load, so the stores come last.
  float kept[tile_steps];
#pragma unroll
  for (int j = 0; j < tile_steps; ++j) kept[j] = step(j);
  if constexpr (KeepSlope) {
#pragma unroll
    for (int j = 0; j < tile_steps; ++j) slopes.set(j, kept[j]);
  }
}

/// What a scan keeps of each step besides the spike.
enum class Keep : std::uint8_t { nothing, slope, voltage_and_slope };

template <class Model, DType Current, DType Slope, Keep Kept>
__global__ void __launch_bounds__(32, 16)
    scan_forward(const __grid_constant__ ops::NeuronForward op, const typename Model::Constants c) {
  __shared__ Tile<Current> currents[2];
  __shared__ Tile<Current> lagged[2];
  __shared__ Tile<Slope> slopes;
  const Column column(op.current);
  const int steps = op.current.steps;
  const auto fetch = [&](int first) {
    const int stage = first / tile_steps % 2;
    const int piece = Tile<Current>::piece_of(column.word);
    if (first < steps) {
      currents[stage].fetch(op.current, column, piece, first);
      if constexpr (Model::lagged)
        lagged[stage].fetch(op.current, column, piece, first - op.current_lag);
    }
    __pipeline_commit();
  };
  fetch(0);
  const StoredState<typename Model::template State<Scalar>> stored(op.state, op.current, column);
  auto state = stored.load();
  SpikeTrain train(op.spikes, column, Model::lagged ? op.spike_lag : 0);

  for (int first = 0; first < steps; first += tile_steps) {
    const int stage = first / tile_steps % 2;
    fetch(first + tile_steps);
    train.begin_tile(first);
    __pipeline_wait_prior(1);
    __syncwarp();

    // Where the final state is not wanted, running past the end is quicker than stopping at it.
    const int length = min(tile_steps, steps - first);
    const bool unrolled =
        Kept != Keep::voltage_and_slope && (length == tile_steps || op.state == nullptr);
    forward_tile<Kept != Keep::nothing>(slopes, length, unrolled, [&](int j) {
      const Drive<Scalar> drive{currents[stage].get(j), currents[stage].whole(j),
                                lagged[stage].get(j), train.lagged(j)};
      const Response<Scalar> out = Model::step(c, state, drive);
      train.add(out.spike);
      if constexpr (Kept == Keep::voltage_and_slope) {
        op.voltage.row<float>(column.row(op.voltage, first + j))[column.neuron()] = out.voltage;
      }
      return Model::template slope<Scalar>(c, out.voltage);
    });
    train.end_tile(first, unrolled ? tile_steps : length, length);
    __syncwarp();
    if (Kept != Keep::nothing && op.slope.data != nullptr) slopes.flush(op.slope, column, first);
  }
  stored.save(state);
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
}

template <class Model, DType Current>
auto kernel_for(const ops::NeuronForward& op) {
  constexpr DType bf16 = DType::bf16;
  constexpr DType f32 = DType::f32;
  if constexpr (Current == f32) {
    if (op.voltage.data != nullptr) return scan_forward<Model, f32, f32, Keep::voltage_and_slope>;
    if (op.slope.data != nullptr && op.slope.type == f32) {
      return scan_forward<Model, f32, f32, Keep::slope>;
    }
  }
  return op.slope.data != nullptr ? scan_forward<Model, Current, bf16, Keep::slope>
                                  : scan_forward<Model, Current, bf16, Keep::nothing>;
}

}  // namespace

void neuron_forward(const Stream& stream, const ops::NeuronForward& op) {
  if (forward_by_relay(stream, op) || forward_in_halves(stream, op)) return;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    constexpr DType narrow = current_type<Model>;
    const auto kernel = op.current.type == narrow ? kernel_for<Model, narrow>(op)
                                                  : kernel_for<Model, DType::f32>(op);
    launch_overlapping(stream, kernel, op.current.batch * op.current.words(), 32, op, c);
  });
}

void neuron_forward(const Stream& stream, const ops::PooledNeuronForward& op) {
  if (!suits_relay(stream, op.neurons) && forward_in_halves(stream, op)) return;
  gather(stream, op.pool);
  neuron_forward(stream, op.neurons);
}

}  // namespace snn::cuda
