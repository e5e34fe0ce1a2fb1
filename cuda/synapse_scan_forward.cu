// A convolution and its neurons, forward in time; see synapse_scans.cuh.
#include "cuda/synapse_forward_warp.cuh"

namespace snn::cuda::synapse_scans {
namespace {

inline constexpr int products = 8;  ///< That overlap. Their steps are a stretch.
template <class Model>
inline constexpr int stretch = products * product_steps<Model>;

/// For each step of a stretch, the bit of LaneNeurons::recent that is its lagged spike.
struct LagBits {
  Word of[products];

  explicit LagBits(int lag) {
    for (int j = 0; j < products; ++j) of[j] = lag > 0 ? 1U << (lag + products - 1 - j) : 0;
  }
};

/// Whether the model's constants can take in the factor on its currents.
template <class Model>
concept Amplifies = requires { &Model::amplified; };

/// A lane's two neurons.
template <class Model>
struct LaneNeurons {
  using State = typename Model::template State<Scalar>;

  const typename Model::Constants& c;
  float gain;
  State states[2]{};
  Word recent[2]{};  ///< Spikes. Bit 0 is the last step of the present stretch.

  __device__ __forceinline__ void begin_stretch() {
    for (Word& spikes : recent) spikes <<= stretch<Model>;
  }

  /// Takes step j of a stretch, whose product is `sums`, and returns the two slopes in bf16.
  __device__ __forceinline__ unsigned step(const float (&sums)[4], int j, const LagBits& lags) {
    float slopes[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float factor = Amplifies<Model> ? 1 : gain;
      const float current =
          factor * (j % product_steps<Model> == 0 ? sums[2 * i] : sums[2 * i + 1]);
      const Response<Scalar> out =
          quick_step<Model>(c, states[i],
                            {current, static_cast<int>(current), factor * sums[2 * i + 1],
                             Model::lagged && (recent[i] & lags.of[j % products]) != 0});
      set_if(out.spike, recent[i], 1U << (stretch<Model> - 1 - j));
      slopes[i] = Model::template slope<Scalar>(c, out.voltage);
    }
    return pack_pair(DType::bf16, slopes[0], slopes[1]);
  }

  /// Continues from the chunk before.
  __device__ void resume(const ops::NeuronForward& op, Site site) {
#pragma unroll
    for (int i = 0; i < 2; ++i) states[i] = stored(op, site, i).load();
    const int past = Model::lagged ? min(op.spike_lag, op.spikes.history) : 0;
#pragma unroll 1
    for (int k = 0; k < past; ++k) {
      const Index row = Index{-1 - k} * op.spikes.batch + site.sample;
      const Word pair = op.spikes.row<Word>(row)[site.index / word_bits] >> site.index % word_bits;
      recent[0] |= (pair & 1U) << k;
      recent[1] |= (pair >> 1U & 1U) << k;
    }
  }
  __device__ void save(const ops::NeuronForward& op, Site site) const {
#pragma unroll
    for (int i = 0; i < 2; ++i) stored(op, site, i).save(settled<Model>(c, states[i]));
  }

 private:
  __device__ static StoredState<State> stored(const ops::NeuronForward& op, Site site, int i) {
    return {op.state, op.spikes, Site{site.sample, site.index + i}};
  }
};

/// The neurons after only the first steps of a stretch.
template <class Model, int Words>
__device__ __forceinline__ LaneNeurons<Model> after(LaneNeurons<Model> neurons, int steps,
                                                    const WarpWeights<Words>& weights,
                                                    const Word* patch, const LagBits& lags) {
#pragma unroll 1
  for (int j = 0; j < steps; ++j) {
    float sums[1][4]{};
    multiply<Model>(weights, patch + (j - j % product_steps<Model>)*group_columns * Words, sums);
    neurons.step(sums[0], j, lags);
  }
  return neurons;
}

/// Puts the first `length` of the last `done` spikes in order of time, from bit 0.
__device__ __forceinline__ Word in_order(Word recent, int done, int length) {
  return __brev(recent >> (done - length)) >> (tile_steps - length);
}

template <class Model, int Words>
__device__ __forceinline__ void run_steps(const ops::FusedSynapseForward& op,
                                          const typename Model::Constants& c, const Layout& layout,
                                          const LagBits& lags) {
  extern __shared__ uint4 memory[];
  auto* tiles = reinterpret_cast<PatchTile<Model, Words>*>(memory) + threadIdx.x / 32 * 2;
  const int2 own =
      layout.by_channel_tiles.split(static_cast<int>(blockIdx.x * warps + threadIdx.x / 32));
  if (own.x >= layout.groups) return;
  const Unit<Model, Words> unit{op, layout, own.x, own.y * warp_channels};
  unit.fetch(tiles[0], 0);
  const WarpWeights<Words> weights(op, unit.channel());
  WarpSpikes spikes(op.neurons.spikes, layout, unit.group, unit.first_channel);
  LaneNeurons<Model> neurons{c, op.synapses.input.gain / sum_scale};
  if (unit.real() && op.neurons.state != nullptr) neurons.resume(op.neurons, unit.site());
  const int kept_steps = unit.kept_steps();
  unsigned* slopes = unit.slopes();
  const unsigned stride = unit.stride();

#pragma unroll 1
  for (int first = 0; first < layout.steps; first += tile_steps) {
    const int stage = first / tile_steps % 2;
    __pipeline_wait_prior(0);
    __syncwarp();
    if (first + tile_steps < layout.steps) unit.fetch(tiles[1 - stage], first + tile_steps);
    const Word* patches = unit.patch(tiles[stage]);
    const int length = min(tile_steps, layout.steps - first);
    int done = 0;
#pragma unroll 1
    for (; done < length;
         done += stretch<Model>, slopes = strided(slopes, stride, stretch<Model>)) {
      const Word* patch = patches + done * group_columns * Words;
      neurons.begin_stretch();
      if (op.neurons.state != nullptr && first + done + stretch<Model> >= layout.steps) {
        const auto last = after(neurons, length - done, weights, patch, lags);
        if (unit.real()) last.save(op.neurons, unit.site());
      }
      float sums[products][4]{};
      multiply<Model>(weights, patch, sums);
      unsigned results[stretch<Model>];
#pragma unroll
      for (int j = 0; j < stretch<Model>; ++j)
        results[j] = neurons.step(sums[j / product_steps<Model>], j, lags);
      store_slopes(results, kept_steps - first - done, slopes, stride);
    }
    spikes.write(first, {in_order(neurons.recent[0], done, length),
                         in_order(neurons.recent[1], done, length)});
  }
  if (op.neurons.spike_count != nullptr) spikes.add_count_to(op.neurons.spike_count);
}

template <class Model, int Words>
__global__ void __launch_bounds__(32 * warps, Words <= 2   ? 6
                                              : Words <= 5 ? 4
                                                           : 3)
    scan_forward(const __grid_constant__ ops::FusedSynapseForward op,
                 const __grid_constant__ typename Model::Constants c,
                 const __grid_constant__ Layout layout, const __grid_constant__ LagBits lags) {
  if constexpr (compiled) run_steps<Model, Words>(op, c, layout, lags);
}

template <class Model, int Words>
void launch_scan(const Stream& stream, const ops::FusedSynapseForward& op,
                 const typename Model::Constants& c, const Layout& layout) {
  const int units = layout.groups * layout.channel_tiles;
  prefer_shared(scan_forward<Model, Words>);
  launch_shared(stream, scan_forward<Model, Words>, ceil_div(units, +warps), 32 * warps,
                2 * warps * sizeof(PatchTile<Model, Words>), op, c, layout,
                LagBits(Model::lagged ? op.neurons.spike_lag : 0));
}

}  // namespace

void forward(const Stream& stream, const ops::FusedSynapseForward& op) {
  const Layout layout(op.synapses);
  write_patches(stream, op.synapses, op.neurons.spikes);
  if (forward_in_relay(stream, op, layout)) return;
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    if constexpr (Amplifies<Model>) c = Model::amplified(c, op.synapses.input.gain / sum_scale);
    with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
      launch_scan<Model, Words>(stream, op, c, layout);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
