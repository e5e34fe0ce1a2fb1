// A convolution and its neurons forward in time, for integer neurons in a layer too small to fill
// the GPU. The warps of a block take the tiles in turn, and do all else while the others step the
// neurons.
#include "cuda/synapse_forward_warp.cuh"

namespace snn::cuda::synapse_scans {
namespace {

template <int Steps>
__device__ __forceinline__ void store_slopes(unsigned (&pairs)[Steps], int count, unsigned* to,
                                             unsigned stride) {
#pragma unroll
  for (unsigned& pair : pairs) asm volatile("" : "+r"(pair));  // No slope may move into a branch.
  if (count >= Steps) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) *strided(to, stride, j) = pairs[j];
  } else if (count > 0) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) {
      if (j < count) *strided(to, stride, j) = pairs[j];
    }
  }
}

/// The states of a lane's two neurons.
template <class Model>
struct LaneStates {
  using State = typename Model::template State<Scalar>;

  State of[2];

  template <class Unit>
  __device__ __forceinline__ static LaneStates at_start(const Unit& unit) {
    if (!unit.carries_state()) return {};
    return {{unit.template stored<State>(0).load(), unit.template stored<State>(1).load()}};
  }

  /// Saves the states after some steps of the last tile. The main loop runs past the chunk's end.
  template <class Unit>
  __device__ __forceinline__ void save_after(const Unit& unit, const typename Model::Constants& c,
                                             const int (&currents)[tile_steps][2],
                                             int steps) const {
    LaneStates end = *this;
#pragma unroll
    for (int j = 0; j < tile_steps; ++j) {
      if (j >= steps) break;
      for (int i = 0; i < 2; ++i) quick_step<Model>(c, end.of[i], {0, currents[j][i], 0, false});
    }
    for (int i = 0; i < 2; ++i) unit.template stored<State>(i).save(settled<Model>(c, end.of[i]));
  }
};

template <class Model, int Words>
__device__ __forceinline__ void run_in_relay(const ops::FusedSynapseForward& op,
                                             const typename Model::Constants& c,
                                             const Layout& layout) {
  using States = LaneStates<Model>;
  __shared__ PatchTile<false, Words> tiles[max_relay_warps];
  const int warp = uniform_warp();
  const auto relay = static_cast<int>(blockDim.x / 32);
  const int2 own = layout.by_channel_tiles.split(static_cast<int>(blockIdx.x));
  const Unit<false, Words> unit{op, layout, own.x, own.y * warp_channels};
  unit.fetch(tiles[warp], warp * tile_steps);
  const WarpWeights<Words> weights(op, unit.channel());
  WarpSpikes spikes = unit.spikes();
  const float gain = op.synapses.input.gain / sum_scale;
  const int kept_steps = unit.kept_steps();
  unsigned* slopes = unit.slopes();
  const Baton<States> baton(relay);

#pragma unroll 1
  for (int first = warp * tile_steps; first < layout.steps; first += relay * tile_steps) {
    __pipeline_wait_prior(0);
    __syncwarp();
    int currents[tile_steps][2];
#pragma unroll
    for (int j = 0; j < tile_steps; j += 8) {
      float sums[4][4]{};
      multiply<false>(weights, unit.patch_in(tiles[warp].data) + j * group_columns * Words, sums);
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        int& current = currents[j + i / 2][i % 2];
        current = static_cast<int>(gain * sums[i / 4][i % 2 * 2 + i / 2 % 2]);
        asm volatile("" : "+r"(current));  // It must not be put off until the warp has the baton.
      }
    }
    __syncwarp();
    unit.fetch(tiles[warp], first + relay * tile_steps);

    States states = first > 0 ? baton.take() : States::at_start(unit);
    if (first + tile_steps >= layout.steps && unit.carries_state())
      states.save_after(unit, c, currents, layout.steps - first);
    float voltages[tile_steps][2];
    Word fired[2]{};
#pragma unroll
    for (int i = 0; i < 2 * tile_steps; ++i) {
      const auto out =
          quick_step<Model>(c, states.of[i % 2], {0, currents[i / 2][i % 2], 0, false});
      set_if(out.spike, fired[i % 2], 1U << i / 2);
      voltages[i / 2][i % 2] = out.voltage;
    }
    if (first + tile_steps < layout.steps) baton.pass(states);

    unsigned results[tile_steps];
#pragma unroll
    for (int j = 0; j < tile_steps; ++j) {
      results[j] = pack_pair(DType::bf16, Model::template slope<Scalar>(c, voltages[j][0]),
                             Model::template slope<Scalar>(c, voltages[j][1]));
    }
    store_slopes(results, kept_steps - first, slopes + Index{first} * unit.stride(), unit.stride());
    const Word kept = ~0U >> max(first + tile_steps - layout.steps, 0);
    spikes.write(first, {fired[0] & kept, fired[1] & kept});
  }
  __pipeline_wait_prior(0);
  if (op.neurons.spike_count != nullptr) spikes.add_count_to(op.neurons.spike_count);
}

template <class Model, int Words>
__global__ void __launch_bounds__(32 * max_relay_warps, relay_blocks(Words))
    relay_forward(const __grid_constant__ ops::FusedSynapseForward op,
                  const __grid_constant__ typename Model::Constants c,
                  const __grid_constant__ Layout layout) {
  if constexpr (compiled) run_in_relay<Model, Words>(op, c, layout);
}

}  // namespace

bool forward_in_relay(const Stream& stream, const ops::FusedSynapseForward& op,
                      const Layout& layout) {
  if (layout.steps <= 2 * tile_steps) return false;
  const int units = layout.groups * layout.channel_tiles;
  bool launched = false;
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    if constexpr (Model::integer) {
      with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
        const int room = max_relay_warps * relay_blocks(Words) * stream.multiprocessors;
        const int relay = min(room / units, +max_relay_warps);
        launched = relay > 2;
        if (launched)
          launch_overlapping(stream, relay_forward<Model, Words>, units, 32 * relay, op, c, layout);
      });
    }
  });
  return launched;
}

}  // namespace snn::cuda::synapse_scans
