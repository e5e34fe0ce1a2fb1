// The scans of large layers in the usual case: a Simple form, on numbers of 16 bits. They are bound
// by their count of instructions; see scan_halves.cuh.
#include "cuda/kernels.cuh"
#include "cuda/needs_bf16.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "cuda/scan_halves.cuh"
#include "cuda/scan_pooled.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

constexpr int max_past_tiles = 5;

/// From one of the `steps` of a ring to the one that is eight later.
__device__ __forceinline__ int eight_on(int step, int steps) {
  return step + 8 < steps ? 8 : 8 - steps;
}

/// Copies tiles of currents from memory.
template <DType Type>
struct StoredCurrents {
  const Tensor& current;
  Column column;

  __device__ StoredCurrents(const ops::PooledNeuronForward& op, const Column& own)
      : current(op.neurons.current), column(own) {}
  [[nodiscard]] __device__ int history() const { return current.history; }
  __device__ __forceinline__ void fetch(Tile<Type>& to, int first) const {
    to.fetch(current, column, Tile<Type>::piece_of(column.word), first);
    __pipeline_commit();
  }
  /// For all but the last fetch().
  __device__ static void wait() { __pipeline_wait_prior(1); }
  __device__ void finish(Tile<Type>& /*to*/) const {}
};

/// With the tiles before step 0, and the first one.
template <class Currents, class Source>
__device__ __forceinline__ void fill_ring(Currents* ring, int past_tiles, Source& source) {
#pragma unroll 1
  for (int slot = 0; slot <= past_tiles; ++slot) {
    const int first = (slot - past_tiles) * tile_steps;
    if (first + tile_steps <= -source.history()) {
      ring[slot].clear();
      continue;
    }
    source.fetch(ring[slot], first);
    source.finish(ring[slot]);
  }
}

/// The currents go round a ring of tiles: the next, the present, and as many as the lag reaches.
template <class Model, bool Learns, class Source>
__device__ __forceinline__ void run_forward(const ops::PooledNeuronForward& job,
                                            const typename Model::Constants& c, int past_tiles) {
  const ops::NeuronForward& op = job.neurons;
  using Currents = Tile<current_type<Model>>;
  using State = typename Model::template State<Scalar>;
  extern __shared__ uint4 memory[];
  __shared__ Halves slopes;
  auto* ring = reinterpret_cast<Currents*>(memory);
  const int tiles = past_tiles + 2;
  const MatrixColumn column(op.current);
  const int steps = op.current.steps;
  Source source(job, column);
  fill_ring(ring, past_tiles, source);
  const StoredState<State> stored(op.state, op.current, column);
  State state = stored.load();
  SpikeTrain train(op.spikes, column, Model::lagged ? op.spike_lag : 0);
  Word recent = MatrixColumn::from_plain(train.recent());
  int slot = past_tiles;
  int lagged_step = past_tiles * tile_steps - op.current_lag + MatrixColumn::step();

  const auto run_tile = [&]<bool Stops>(int length) {
    const int end = Stops ? length : tile_steps;
    Eight kept[tile_steps / 8];
#pragma unroll
    for (int i = 0; i < tile_steps / 8; ++i) {
      if (8 * i >= end) break;
      const EightSteps<current_type<Model>> now(ring[slot].data, 8 * i + MatrixColumn::step());
      const auto lagged = Model::lagged ? decltype(now)(memory, lagged_step) : now;
      lagged_step += eight_on(lagged_step, tiles * tile_steps);
      const auto drive = [&](int j) {
        return Drive<Scalar>{now.get(j), now.whole(j), lagged.get(j), false};
      };
      kept[i] = slopes_at<Model>(
          c, run_eight<Model, Stops>(c, op.spike_lag, drive, length - 8 * i, state, recent));
    }
#pragma unroll
    for (int i = 0; i < tile_steps / 8; ++i) {
      if (Learns && 8 * i < end) write_eight(slopes, 8 * i, kept[i]);
    }
  };

#pragma unroll 1
  for (int first = 0; first < steps; first += tile_steps) {
    const int next = slot + 1 < tiles ? slot + 1 : 0;
    source.fetch(ring[next], first + tile_steps);
    Source::wait();
    __syncwarp();
    const int length = min(tile_steps, steps - first);
    length < tile_steps ? run_tile.template operator()<true>(length)
                        : run_tile.template operator()<false>(length);
    __syncwarp();
    train.recent() = MatrixColumn::to_plain(recent);
    if (Learns) slopes.flush(op.slope, column, first);
    source.finish(ring[next]);
    train.end_tile(first, ceil_div(length, 8) * 8, length);
    slot = next;
  }
  __pipeline_wait_prior(0);
  stored.save(settled<Model>(c, state));
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
}

template <class Model, bool Learns, class Source>
__global__ void __launch_bounds__(32, 16)
    halves_forward(const __grid_constant__ ops::PooledNeuronForward job,
                   const __grid_constant__ typename Model::Constants c, int past_tiles) {
  if constexpr (compiled) run_forward<Model, Learns, Source>(job, c, past_tiles);
}

/// Tiles count back from the last step, so the earliest may begin before step 0.
template <class Model>
__device__ __forceinline__ void run_backward(const ops::NeuronBackward& op,
                                             const typename Model::Constants& c) {
  using Adjoint = typename Model::template Adjoint<Scalar>;
  constexpr int stages = 3;
  __shared__ Halves d_spikes[stages];
  __shared__ Halves slopes[stages];
  const MatrixColumn column(op.slope);
  const int source = source_piece<DType::bf16>(op.fused_backward, op.slope.features, column);
  const auto fetch = [&](int stage, int first) {
    if (first + tile_steps > 0) {
      d_spikes[stage].fetch(op.d_spikes, column, source, first + op.latency);
      slopes[stage].fetch(op.slope, column, Halves::piece_of(column.word), first);
    }
    __pipeline_commit();
  };
#pragma unroll 1
  for (int stage = 0; stage < stages; ++stage)
    fetch(stage, op.slope.steps - (stage + 1) * tile_steps);
  const FusedDenseBackward dense(op.fused_backward, op.d_spikes.features, op.slope.features,
                                 column);
  const float d_rate = op.d_rate != nullptr ? op.d_rate[column.sample] : 0;
  const StoredState<Adjoint> stored(op.state, op.slope, column);
  Adjoint adjoint = stored.load();
  const auto step_back = [&](Adjoint& own, float slope, float d_spike) {
    const float d = fmaf(op.fused_backward.weight, d_spike, d_rate);
    return Model::adjoint(c, own, Model::d_voltage(c, own, slope, d));
  };

#pragma unroll 1
  for (int first = op.slope.steps - tile_steps, stage = 0; first + tile_steps > 0;
       first -= tile_steps, stage = stage == stages - 1 ? 0 : stage + 1) {
    __pipeline_wait_prior(stages - 1);
    if (op.fused_backward.dense != nullptr) dense.apply(d_spikes[stage].data);
    __syncwarp();
    if (first <= 0 && op.state != nullptr) {
      Adjoint at_start = adjoint;
#pragma unroll 1
      for (int j = tile_steps - 1; j >= -first; --j)
        step_back(at_start, read_one(slopes[stage], j), read_one(d_spikes[stage], j));
      stored.save(at_start);
    }
    Eight results[tile_steps / 8];
#pragma unroll
    for (int i = tile_steps / 8 - 1; i >= 0; --i) {
      const auto slope = read_eight(slopes[stage], 8 * i);
      const auto d = read_eight(d_spikes[stage], 8 * i);
#pragma unroll
      for (int j = 7; j >= 0; --j) results[i].v[j] = step_back(adjoint, slope.get(j), d.get(j));
    }
    __syncwarp();
#pragma unroll
    for (int i = 0; i < tile_steps / 8; ++i) write_eight(slopes[stage], 8 * i, results[i]);
    __syncwarp();
    slopes[stage].flush(op.d_current, column, first);
    fetch(stage, first - stages * tile_steps);
  }
}

template <class Model>
__global__ void __launch_bounds__(32, 16)
    halves_backward(const __grid_constant__ ops::NeuronBackward op,
                    const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) run_backward<Model>(op, c);
}

template <template <DType> class Source>
bool launch_forward(const Stream& stream, const ops::PooledNeuronForward& job) {
  const ops::NeuronForward& op = job.neurons;
  const bool learns = op.slope.data != nullptr;
  bool done = false;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (SimpleForm<Model>) {
      const int past_tiles = Model::lagged ? ceil_div(op.current_lag, +tile_steps) : 0;
      done = suits_halves<Model>(op) && past_tiles <= max_past_tiles;
      if (!done) return;
      using Own = Source<current_type<Model>>;
      const auto kernel =
          learns ? halves_forward<Model, true, Own> : halves_forward<Model, false, Own>;
      prefer_shared(kernel);
      launch_shared(stream, kernel, op.current.batch * op.current.words(), 32,
                    (past_tiles + 2) * sizeof(Halves), job, c, past_tiles);
    }
  });
  return done;
}

}  // namespace

bool forward_in_halves(const Stream& stream, const ops::NeuronForward& op) {
  return launch_forward<StoredCurrents>(stream, {{}, op});
}

bool forward_in_halves(const Stream& stream, const ops::PooledNeuronForward& op) {
  return is_countable(op.pool) && launch_forward<PooledCurrents>(stream, op);
}

bool backward_in_halves(const Stream& stream, const ops::NeuronBackward& op) {
  if (op.slope.type != DType::bf16 || op.voltage_only || op.slope.steps < tile_steps) return false;
  bool done = false;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (SimpleForm<Model>) {
      launch_overlapping(stream, halves_backward<Model>, op.slope.batch * op.slope.words(), 32, op,
                         c);
      done = true;
    }
  });
  return done;
}

}  // namespace snn::cuda
