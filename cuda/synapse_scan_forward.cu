// A convolution and its neurons, forward in time; see synapse_scans.cuh.
#include "cuda/synapse_forward_neurons.cuh"

namespace snn::cuda::synapse_scans {
namespace {

/// A warp's shared memory.
template <class Model, int Words, bool Ring>
struct WarpMemory {
  static constexpr bool lagged_patches = Model::lagged && !Ring;
  using Patches = PatchTile<lagged_patches, Words>;

  SNN_INLINE static int runs(int lag) {
    return 2 * sizeof(Patches) / sizeof(uint4) + (Ring ? CurrentRing::runs(lag) : 0);
  }
  static Index block_bytes(int lag) { return Index{warps} * runs(lag) * Index{sizeof(uint4)}; }
};

template <class Model, int Words, bool Ring, class Neuron>
__device__ __forceinline__ void run_steps(const ops::FusedSynapseForward& op,
                                          const typename Neuron::Constants& c,
                                          const Layout& layout) {
  using Memory = WarpMemory<Model, Words, Ring>;
  constexpr int steps = stretch<Model>;
  extern __shared__ uint4 memory[];
  const int warp = uniform_warp();
  auto* tiles = reinterpret_cast<typename Memory::Patches*>(
      memory + warp * Memory::runs(op.neurons.current_lag));
  Neuron::prepare(c);
  const int2 own = layout.by_channel_tiles.split(static_cast<int>(blockIdx.x) * warps + warp);
  if (own.x >= layout.groups) return;
  const Unit<Memory::lagged_patches, Words> unit{op, layout, own.x, own.y * warp_channels};
  const int start = Ring ? -ceil_div(layout.early, +tile_steps) * tile_steps : 0;
  unit.fetch(tiles[start / tile_steps & 1], start);
  CurrentRing ring(tiles[2].data, op.neurons.current_lag);
  if (Ring) ring.clear();
  const WarpWeights<Words> weights(op, unit.channel());
  WarpSpikes spikes = unit.spikes();
  LaneNeurons<Model, Neuron> neurons(unit, c);

  const auto currents_at = [&](const Word* patch) {
    auto currents = multiply_stretch<Memory::lagged_patches, steps>(weights, patch);
    if constexpr (Ring) ring.exchange(currents);
    return currents;
  };

#pragma unroll 1
  for (int first = start; first < layout.steps; first += tile_steps) {
    const int stage = first / tile_steps & 1;
    __pipeline_wait_prior(0);
    __syncwarp();
    if (first + tile_steps < layout.steps) unit.fetch(tiles[1 - stage], first + tile_steps);
    const Word* patch = unit.patch_in(tiles[stage].data);
    constexpr int stretch_words = steps * group_columns * Words;
    if (Ring && first < 0) {
#pragma unroll 1
      for (int k = 0; k < tile_steps / steps; ++k) currents_at(patch + k * stretch_words);
      continue;
    }
    const int length = min(tile_steps, layout.steps - first);
    int left = length;
    if constexpr (Memory::lagged_patches) {  // At first the lagged patches are empty.
      const int end = max(length - (op.neurons.current_lag - layout.early - first), 0);
      const Word* next = Unit<false, Words>::patch_in(tiles[stage].data);
#pragma unroll 1
      for (; left - steps >= end; left -= steps, patch += stretch_words, next += stretch_words)
        neurons.run(multiply_stretch<false, steps>(weights, next), steps);
    }
#pragma unroll 1
    for (; left >= steps; left -= steps, patch += stretch_words)
      neurons.run(currents_at(patch), steps);
    if (left > 0) neurons.run(currents_at(patch), left);
    spikes.write(first, {neurons.fired(0, length), neurons.fired(1, length)});
  }
  neurons.save(unit);
  if (op.neurons.spike_count != nullptr) spikes.add_count_to(op.neurons.spike_count);
}

constexpr int ring_blocks = 3;  // On a multiprocessor.

template <class Model, int Words, bool Ring, class Neuron>
__global__ void __launch_bounds__(32 * warps, Words <= 2            ? 6
                                              : Words <= 5 && !Ring ? 4
                                                                    : ring_blocks)
    scan_forward(const __grid_constant__ ops::FusedSynapseForward op,
                 const __grid_constant__ typename Neuron::Constants c,
                 const __grid_constant__ Layout layout) {
  if constexpr (compiled) run_steps<Model, Words, Ring, Neuron>(op, c, layout);
}

template <class Model, int Words, bool Ring, class Neuron>
void launch_scan(const Stream& stream, const ops::FusedSynapseForward& op,
                 const typename Model::Constants& c, const Layout& layout) {
  const auto kernel = scan_forward<Model, Words, Ring, Neuron>;
  prefer_shared(kernel);
  const int blocks = ceil_div(layout.groups * layout.channel_tiles, +warps);
  const int needed = WarpMemory<Model, Words, Ring>::block_bytes(op.neurons.current_lag);
  launch_shared(stream, kernel, blocks, 32 * warps, shared_to_spread(stream, blocks, needed), op,
                typename Neuron::Constants(c, op.neurons.spike_lag), layout);
}

/// Short patches need more warps on a multiprocessor than it has room for rings.
template <class Model, int Words, class Neuron>
void choose_ring(const Stream& stream, const ops::FusedSynapseForward& op,
                 const typename Model::Constants& c, const Layout& layout) {
  if constexpr (Model::lagged && Words > 2) {
    const Index bytes = WarpMemory<Model, Words, true>::block_bytes(op.neurons.current_lag);
    if (ring_blocks * (bytes + static_shared_bytes) <= stream.shared_bytes)
      return launch_scan<Model, Words, true, Neuron>(stream, op, c, layout);
  }
  launch_scan<Model, Words, false, Neuron>(stream, op, c, layout);
}

}  // namespace

void forward(const Stream& stream, const ops::FusedSynapseForward& op) {
  const Layout layout(op.synapses);
  const bool whole = writes_whole(op.neurons.spikes, op.synapses.descriptor.out_channels);
  write_patches(stream, op.synapses, whole ? Tensor{} : op.neurons.spikes);
  if (forward_in_relay(stream, op, layout)) return;
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    if constexpr (Amplifies<Model>) c = Model::amplified(c, op.synapses.input.gain / sum_scale);
    with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
      if constexpr (Tabled<Model>) {
        if (op.neurons.spike_lag <= tabled_steps + 1)
          return choose_ring<Model, Words, TabledNeuron<Model>>(stream, op, c, layout);
      }
      choose_ring<Model, Words, SteppedNeuron<Model>>(stream, op, c, layout);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
