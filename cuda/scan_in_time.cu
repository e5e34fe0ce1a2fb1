// The scans of response models for layers that are too small to fill the GPU, where one warp would
// spend most of its time waiting for itself. Several warps share the tiles of the same 32 neurons.
#include <cstring>

#include "core/number.hpp"
#include "cuda/baton.cuh"
#include "cuda/kernels.cuh"
#include "cuda/scan_fused_backward.cuh"
#include "cuda/scan_halves.cuh"
#include "cuda/scan_simple.cuh"
#include "cuda/scan_spikes.cuh"
#include "neurons/models.hpp"

namespace snn::cuda {
namespace {

constexpr int relay_warps = max_relay_warps;

/// What a neuron takes from one tile to the next.
template <class State>
struct Memory {
  State state;
  Word recent;
};

/// A tile's inputs, in registers.
template <class Model>
struct Drives {
  Drive<Scalar> of[tile_steps];

  template <class Currents>
  __device__ __forceinline__ Drives(const Currents& now, const Currents& lagged) {
#pragma unroll
    for (int j = 0; j < tile_steps; ++j) {
      of[j] = {now.get(j), now.whole(j), lagged.get(j), false};
      // The conversions must not be put off until the warp has the baton.
      if constexpr (Model::integer) asm volatile("" : "+r"(of[j].whole_current));
      if constexpr (!Model::integer) asm volatile("" : "+f"(of[j].current));
      if constexpr (Model::lagged) asm volatile("" : "+f"(of[j].lagged_current));
    }
  }
};

/// Runs a whole tile. If it `Stops`, the state stays as it is after `length` steps.
template <bool Stops, class Model, class State>
__device__ __forceinline__ void run_tile(const typename Model::Constants& c, Drives<Model>& drives,
                                         int spike_lag, int length, State& state, SpikeTrain& train,
                                         Eight (&voltages)[tile_steps / 8]) {
  if constexpr (SimpleForm<Model>) {
#pragma unroll
    for (int i = 0; i < tile_steps / 8; ++i) {
      voltages[i] = run_eight<Model, Stops, true>(
          c, spike_lag, [&](int j) { return drives.of[8 * i + j]; }, length - 8 * i, state,
          train.recent());
    }
  } else {
#pragma unroll
    for (int j = 0; j < tile_steps; ++j) {
      const State before = state;
      drives.of[j].lagged_spike = train.lagged(j);
      const Response<Scalar> out = Model::step(c, state, drives.of[j]);
      train.add(out.spike);
      voltages[j / 8].v[j % 8] = out.voltage;
      if (Stops && j >= length) state = before;
    }
  }
}

/// A spike changes what follows it, so the steps stay in order. The warps take the tiles in turn,
/// and do all their other work while the others have the baton.
template <class Model, DType Current>
__global__ void __launch_bounds__(32 * relay_warps, 4)
    relay_forward(const __grid_constant__ ops::NeuronForward op,
                  const typename Model::Constants c) {
  using State = typename Model::template State<Scalar>;
  __shared__ Tile<Current> currents[relay_warps][Model::lagged ? 2 : 1];
  __shared__ Halves slopes[relay_warps];
  const int warp = static_cast<int>(threadIdx.x / 32);
  Tile<Current>& now = currents[warp][0];
  Tile<Current>& lagged = currents[warp][Model::lagged ? 1 : 0];
  const Column column(op.current);
  const int steps = op.current.steps;
  const auto fetch = [&](int first) {
    const int piece = Tile<Current>::piece_of(column.word);
    if (first < steps) now.fetch(op.current, column, piece, first);
    if (Model::lagged && first < steps)
      lagged.fetch(op.current, column, piece, first - op.current_lag);
    __pipeline_commit();
  };
  fetch(warp * tile_steps);
  const StoredState<State> stored(op.state, op.current, column);
  State state = warp == 0 ? stored.load() : State{};
  SpikeTrain train(op.spikes, column, Model::lagged ? op.spike_lag : 0);
  const Baton<Memory<State>> baton(relay_warps);

#pragma unroll 1
  for (int first = warp * tile_steps; first < steps; first += relay_warps * tile_steps) {
    __pipeline_wait_prior(0);
    __syncwarp();
    Drives<Model> drives(now, lagged);
    __syncwarp();
    fetch(first + relay_warps * tile_steps);
    const int length = min(tile_steps, steps - first);
    Eight voltages[tile_steps / 8];
    if (first > 0) {
      const Memory<State> taken = baton.take();
      state = taken.state;
      train.recent() = taken.recent;
    }
    length < tile_steps&& op.state != nullptr
        ? run_tile<true>(c, drives, op.spike_lag, length, state, train, voltages)
        : run_tile<false>(c, drives, op.spike_lag, length, state, train, voltages);
    first + length < steps ? baton.pass({state, train.recent()})
                           : stored.save(settled<Model>(c, state));

    train.end_tile(first, tile_steps, length);
    if (op.slope.data == nullptr) continue;
#pragma unroll
    for (int j = 0; j < tile_steps; ++j)
      slopes[warp].set(j, Model::template slope<Scalar>(c, voltages[j / 8].v[j % 8]));
    __syncwarp();
    slopes[warp].flush(op.slope, column, first);
  }
  if (op.spike_count != nullptr) train.add_count_to(op.spike_count);
}

/// What a tile without input makes of an adjoint, as a matrix.
template <class Model>
class Transition {
 public:
  using Adjoint = typename Model::template Adjoint<Scalar>;

  explicit Transition(const typename Model::Constants& c) {
    for (int k = 0; k < size; ++k) {
      columns_[k].v[k] = 1;
      auto adjoint = as<Adjoint>(columns_[k]);
      for (int j = 0; j < tile_steps; ++j) Model::adjoint(c, adjoint, 0.0F);
      columns_[k] = as<Vector>(adjoint);
    }
  }

  /// `own` is what the tile's input alone leaves.
  [[nodiscard]] __device__ __forceinline__ Adjoint after(const Adjoint& before,
                                                         const Adjoint& own) const {
    const auto x = as<Vector>(before);
    auto sum = as<Vector>(own);
#pragma unroll
    for (int i = 0; i < size * size; ++i)
      sum.v[i % size] = fmaf(columns_[i / size].v[i % size], x.v[i / size], sum.v[i % size]);
    return as<Adjoint>(sum);
  }

 private:
  static constexpr int size = sizeof(Adjoint) / sizeof(float);
  struct Vector {
    float v[size];
  };

  template <class To, class From>
  SNN_INLINE static To as(const From& from) {
    To to;
    memcpy(&to, &from, sizeof(to));
    return to;
  }

  Vector columns_[size]{};
};

constexpr int max_chunk_warps = 8;

template <class Model>
struct Chunk {
  Halves d_spikes, slopes, d_current;
  typename Transition<Model>::Adjoint ends[2][32];  // For even and for odd rounds.
};

/// What an adjoint becomes at step 0, which lies in the tile from step `first`.
template <class Model, class Adjoint>
__device__ __forceinline__ Adjoint at_start(const typename Model::Constants& c, Adjoint adjoint,
                                            const float (&d_voltages)[tile_steps], int first) {
#pragma unroll
  for (int j = tile_steps - 1; j >= 0; --j) {
    if (first + j >= 0) Model::adjoint(c, adjoint, d_voltages[j]);
  }
  return adjoint;
}

/// The backward recursion is linear. In each round, every warp runs its tile from rest. The ends of
/// the later tiles then give it its true start, from which it runs the tile again.
template <class Model>
__global__ void __launch_bounds__(32 * max_chunk_warps, 2)
    chunks_backward(const __grid_constant__ ops::NeuronBackward op,
                    const typename Model::Constants c, const Transition<Model> transition) {
  using Adjoint = typename Transition<Model>::Adjoint;
  extern __shared__ uint4 memory[];
  auto* chunks = reinterpret_cast<Chunk<Model>*>(memory);
  const auto warps = static_cast<int>(blockDim.x / 32);
  const auto warp = static_cast<int>(threadIdx.x / 32);
  Chunk<Model>& own = chunks[warp];
  const MatrixColumn column(op.slope);
  const int source = source_piece<DType::bf16>(op.fused_backward, op.slope.features, column);
  const auto fetch = [&](int first) {
    own.d_spikes.fetch(op.d_spikes, column, source, first + op.latency);
    own.slopes.fetch(op.slope, column, Halves::piece_of(column.word), first);
    __pipeline_commit();
  };
  // Tiles count back from the last step, so the earliest may begin before step 0.
  fetch(op.slope.steps - (warp + 1) * tile_steps);
  const FusedDenseBackward dense(op.fused_backward, op.d_spikes.features, op.slope.features,
                                 column);
  const float d_rate = op.d_rate != nullptr ? op.d_rate[column.sample] : 0;
  const StoredState<Adjoint> stored(op.state, op.slope, column);
  Adjoint carried = stored.load();

#pragma unroll 1
  for (int end = op.slope.steps, round = 0; end > 0; end -= warps * tile_steps, round ^= 1) {
    const int first = end - (warp + 1) * tile_steps;
    __pipeline_wait_prior(0);
    if (op.fused_backward.dense != nullptr) dense.apply(own.d_spikes.data);
    __syncwarp();
    float d_voltages[tile_steps];
    Adjoint adjoint{};
#pragma unroll
    for (int i = tile_steps - 8; i >= 0; i -= 8) {
      const auto d_spikes = read_eight(own.d_spikes, i);
      const auto slopes = read_eight(own.slopes, i);
#pragma unroll
      for (int j = 7; j >= 0; --j) {
        const float d_spike = fmaf(op.fused_backward.weight, d_spikes.get(j), d_rate);
        d_voltages[i + j] = Model::d_voltage(c, adjoint, slopes.get(j), d_spike);
        Model::adjoint(c, adjoint, d_voltages[i + j]);
      }
    }
    own.ends[round][lane()] = adjoint;
    __syncthreads();
    if (end > warps * tile_steps) fetch(first - warps * tile_steps);
    for (int k = 0; k < warps; ++k) {
      if (k == warp) adjoint = carried;
      carried = transition.after(carried, chunks[k].ends[round][lane()]);
    }
    if (op.state != nullptr && first <= 0 && first + tile_steps > 0)
      stored.save(at_start<Model>(c, adjoint, d_voltages, first));
#pragma unroll
    for (int i = tile_steps - 8; i >= 0; i -= 8) {
      Eight d;
#pragma unroll
      for (int j = 7; j >= 0; --j) d.v[j] = Model::adjoint(c, adjoint, d_voltages[i + j]);
      write_eight(own.d_current, i, d);
    }
    __syncwarp();
    own.d_current.flush(op.d_current, column, first);
  }
}

int columns_of(const Tensor& t) { return t.batch * t.words(); }

template <class Model>
void launch_relay(const Stream& stream, const ops::NeuronForward& op,
                  const typename Model::Constants& c) {
  constexpr DType narrow = current_type<Model>;
  launch_overlapping(
      stream,
      op.current.type == narrow ? relay_forward<Model, narrow> : relay_forward<Model, DType::f32>,
      columns_of(op.current), 32 * relay_warps, op, c);
}

}  // namespace

bool suits_relay(const Stream& stream, const ops::NeuronForward& op) {
  const bool plain =
      op.voltage.data == nullptr && (op.slope.data == nullptr || op.slope.type == DType::bf16);
  return plain && op.spike_lag <= word_bits && op.current.steps > 2 * tile_steps &&
         columns_of(op.current) <= 4 * stream.multiprocessors;
}

bool forward_by_relay(const Stream& stream, const ops::NeuronForward& op) {
  if (!suits_relay(stream, op)) return false;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (SimpleForm<Model>) {
      if (!has_early_lag<Model>(op.spike_lag))
        return launch_relay<typename Model::General>(stream, op, c);
    }
    launch_relay<Model>(stream, op, c);
  });
  return true;
}

bool backward_by_chunks(const Stream& stream, const ops::NeuronBackward& op) {
  const int tiles = ceil_div(op.slope.steps, +tile_steps);
  const int room = min(16 * stream.multiprocessors / columns_of(op.slope), +max_chunk_warps);
  if (op.slope.type != DType::bf16 || op.voltage_only || min(room, tiles) < 2) return false;
  bool done = false;
  ResponseModels::dispatch(op.kernel.model, &op.kernel.constants, [&]<class Model>(Model, auto c) {
    if constexpr (Model::constant_adjoint) {
      const int warps = ceil_div(tiles, ceil_div(tiles, room));
      prefer_shared(chunks_backward<Model>);
      launch_shared(stream, chunks_backward<Model>, columns_of(op.slope), 32 * warps,
                    warps * sizeof(Chunk<Model>), op, c, Transition<Model>(c));
      done = true;
    }
  });
  return done;
}

}  // namespace snn::cuda
