// A convolution and its neurons, forward in time; see synapse_scans.cuh.
//
// A product has 16 channels by eight patches: two for each column. Those are a step's own and the
// lagged one, or for a model without a lag, two steps in a row.
#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {
namespace {

inline constexpr float sum_scale = 0x1p-55F;  ///< Keeps every scaled weight in the range of bf16.
inline constexpr int products = 8;            ///< That overlap. Their steps are a stretch.
template <class Model>
inline constexpr int product_steps = Model::lagged ? 1 : 2;
template <class Model>
inline constexpr int stretch = products * product_steps<Model>;

/// The weights of a warp's channels, in registers.
template <int Words>
class WarpWeights {
 public:
  __device__ __forceinline__ WarpWeights(const ops::FusedSynapseForward& op, int channel) {
    const ConvDescriptor& w = op.synapses.descriptor;
    const int pitch = ops::Weights::pitch(DType::bf16, w.out_channels);
    const auto row = [&](int k) {
      const bool there = k < w.fan_in() && channel < w.out_channels;
      return there ? static_cast<const unsigned*>(op.weights.data)[(k * pitch + channel) / 2] : 0;
    };
#pragma unroll
    for (int i = 0; i < 4 * Words; ++i) {
      const int k = i / 4 * word_bits + lane() % 4 * 4 + i % 4;
      const unsigned low = row(k);
      const unsigned high = row(k + 16);
      const float factor = sum_scale / spike_value(i % 4);
      const auto scaled = [&](unsigned bits) { return factor * __uint_as_float(bits); };
      pairs_[i] = {pack_pair(DType::bf16, scaled(low << 16U), scaled(high << 16U)),
                   pack_pair(DType::bf16, scaled(low & 0xffff0000U), scaled(high & 0xffff0000U))};
    }
  }

  /// Adds the product with one word of this lane's patch.
  __device__ __forceinline__ void add(float (&sums)[4], int word, Word patch) const {
    const Word bits = rotate_left(patch, 11 - lane() % 4 * 4);
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const uint2& first = pairs_[4 * word + i];
      const uint2& second = pairs_[4 * word + i + 1];
      mma(sums, {first.x, first.y, second.x, second.y}, spike_pair(bits, i),
          spike_pair(bits, i + 1));
    }
  }

 private:
  uint2 pairs_[4 * Words];
};

/// Writes the spikes of a warp's neurons, a tile at a time. The tensor starts as zeros.
class WarpSpikes {
 public:
  __device__ WarpSpikes(const Tensor& spikes, const Layout& layout, int group, int first_channel)
      : spikes_(spikes) {
#pragma unroll
    for (int q = 0; q < group_columns; ++q) {
      const int2 place = layout.place(group * group_columns + q);
      offsets_[q] =
          place.x * spikes.pitch() + place.y * (spikes.features / layout.pixels) + first_channel;
    }
  }

  /// Bit j of fired[i] is step first + j of this lane's neuron i. Neurons that the layer lacks have
  /// no input, and so never fire.
  __device__ __forceinline__ void write(int first, const Word (&fired)[2]) {
    count_ += __popc(fired[0]) + __popc(fired[1]);
    Word* row = spikes_.row<Word>(Index{first + lane()} * spikes_.batch);
    const auto add = [&](unsigned offset, Word bits) {
      const Word low = bits << offset % word_bits;
      const Word high = __funnelshift_l(bits, 0, offset);
      if (low != 0) atomicOr(row + offset / word_bits, low);
      if (high != 0) atomicOr(row + offset / word_bits + 1, high);
    };
#pragma unroll
    for (int q = 0; q < group_columns; q += 2) {
      const int holder = lane() % 16 / 2 * 4 + q + lane() / 16;
      const Word even = __shfl_sync(all_lanes, fired[0], holder);
      const Word odd = __shfl_sync(all_lanes, fired[1], holder);
      const Word step = transpose_bits(lane() % 2 == 0 ? even : odd);
      const unsigned distance = offsets_[q + 1] - offsets_[q];
      if (distance <= 16) {
        add(offsets_[q], (step & 0xffffU) | step >> 16U << distance);
      } else {
        add(offsets_[q], step & 0xffffU);
        add(offsets_[q + 1], step >> 16U);
      }
    }
  }

  __device__ void add_count_to(std::uint64_t* total) {
    for (int half = 16; half > 0; half /= 2) count_ += __shfl_xor_sync(all_lanes, count_, half);
    if (lane() == 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), count_);
  }

 private:
  const Tensor& spikes_;
  unsigned offsets_[group_columns];  // In bits, within a step.
  unsigned count_ = 0;
};

/// A tile of a warp's patches in shared memory. The margin puts the lagged ones in other banks.
template <class Model, int Words>
struct PatchTile {
  static constexpr int second = Model::lagged ? tile_steps + 1 : 1;  ///< In steps, from the first.
  uint4 data[(Model::lagged ? second + tile_steps : tile_steps) * Words];
};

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

/// Some products in a row, from this lane's patch at their first step.
template <class Model, int Words, int Count>
__device__ __forceinline__ void multiply(const WarpWeights<Words>& weights, const Word* patch,
                                         float (&sums)[Count][4]) {
#pragma unroll
  for (int word = 0; word < Words; ++word) {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      weights.add(sums[i], word, patch[i * product_steps<Model> * group_columns * Words + word]);
  }
}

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

template <int Steps>
__device__ __forceinline__ void store_slopes(unsigned (&pairs)[Steps], int count, unsigned* to,
                                             unsigned stride) {
#pragma unroll
  for (unsigned& pair : pairs) asm volatile("" : "+r"(pair));  // No slope may move into a branch.
  if (count >= Steps) {
#pragma unroll
    for (unsigned j = 0; j < Steps; ++j) *strided(to, stride, j) = pairs[j];
  } else if (count > 0) {
#pragma unroll
    for (int j = 0; j < Steps; ++j) {
      if (j < count) *strided(to, stride, j) = pairs[j];
    }
  }
}

/// A warp's channels of a group of columns, and where this lane's two neurons are.
template <class Model, int Words>
struct Unit {
  using Patches = PatchTile<Model, Words>;

  const ops::FusedSynapseForward& op;
  const Layout& layout;
  int group, first_channel;

  [[nodiscard]] __device__ int channels() const { return op.synapses.descriptor.out_channels; }
  [[nodiscard]] __device__ int channel() const { return first_channel + lane() / 4 * 2; }
  [[nodiscard]] __device__ int column() const { return group * group_columns + lane() % 4; }
  [[nodiscard]] __device__ bool real() const {
    return column() < layout.columns && channel() < channels();
  }
  [[nodiscard]] __device__ Site site() const {
    const int2 place = layout.place(column());
    return {place.x, place.y * channels() + channel()};
  }

  /// The steps whose slopes this lane stores, where those of step 0 go, and how far the next.
  [[nodiscard]] __device__ int kept_steps() const {
    return real() && op.neurons.slope.data != nullptr ? layout.steps : 0;
  }
  [[nodiscard]] __device__ unsigned* slopes() const {
    return op.neurons.slope.row<unsigned>(site().sample) + site().index / 2;
  }
  [[nodiscard]] __device__ unsigned stride() const {
    return op.neurons.slope.batch * op.neurons.slope.pitch() / 2;
  }

  __device__ __forceinline__ void fetch(Patches& to, int first) const {
    layout.fetch<Words, tile_steps>(op.synapses.patches, group, first, 0, to.data);
    if constexpr (Model::lagged) {
      layout.fetch<Words, tile_steps>(op.synapses.patches, group, first - op.neurons.current_lag,
                                      layout.early, to.data + Patches::second * Words);
    }
    __pipeline_commit();
  }
  /// This lane's, at the first step of a tile.
  __device__ static const Word* patch(const Patches& tile) {
    return reinterpret_cast<const Word*>(tile.data) +
           (lane() / 4 % 2 * Patches::second * group_columns + lane() / 8) * Words;
  }
};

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

/// The same for integer neurons that start from rest, in a layer too small to fill the GPU. The
/// warps of a block take the tiles in turn, and do all else while the others step the neurons.
template <class Model, int Words>
__device__ __forceinline__ void run_in_relay(const ops::FusedSynapseForward& op,
                                             const typename Model::Constants& c,
                                             const Layout& layout) {
  struct States {
    typename Model::template State<Scalar> of[2];
  };
  __shared__ PatchTile<Model, Words> tiles[max_relay_warps];
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const auto relay = static_cast<int>(blockDim.x / 32);
  const int2 own = layout.by_channel_tiles.split(static_cast<int>(blockIdx.x));
  const Unit<Model, Words> unit{op, layout, own.x, own.y * warp_channels};
  unit.fetch(tiles[warp], warp * tile_steps);
  const WarpWeights<Words> weights(op, unit.channel());
  WarpSpikes spikes(op.neurons.spikes, layout, unit.group, unit.first_channel);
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
      multiply<Model>(weights, unit.patch(tiles[warp]) + j * group_columns * Words, sums);
#pragma unroll
      for (int i = 0; i < 16; ++i) {
        int& current = currents[j + i / 2][i % 2];
        current = static_cast<int>(gain * sums[i / 4][i % 2 * 2 + i / 2 % 2]);
        asm volatile("" : "+r"(current));  // It must not be put off until the warp has the baton.
      }
    }
    __syncwarp();
    unit.fetch(tiles[warp], first + relay * tile_steps);

    States states = first > 0 ? baton.take() : States{};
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

template <class Model, int Words>
void launch_scan(const Stream& stream, const ops::FusedSynapseForward& op,
                 const typename Model::Constants& c, const Layout& layout) {
  const int units = layout.groups * layout.channel_tiles;
  if constexpr (Model::integer) {
    const int room = max_relay_warps * relay_blocks(Words) * stream.multiprocessors;
    const int relay = min(room / units, +max_relay_warps);
    if (relay > 2 && op.neurons.state == nullptr && layout.steps > 2 * tile_steps) {
      launch_overlapping(stream, relay_forward<Model, Words>, units, 32 * relay, op, c, layout);
      return;
    }
  }
  prefer_shared(scan_forward<Model, Words>);
  launch_shared(stream, scan_forward<Model, Words>, ceil_div(units, +warps), 32 * warps,
                2 * warps * sizeof(PatchTile<Model, Words>), op, c, layout,
                LagBits(Model::lagged ? op.neurons.spike_lag : 0));
}

}  // namespace

void forward(const Stream& stream, const ops::FusedSynapseForward& op) {
  const Layout layout(op.synapses);
  write_patches(stream, op.synapses, op.neurons.spikes);
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    if constexpr (Amplifies<Model>) c = Model::amplified(c, op.synapses.input.gain / sum_scale);
    with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
      launch_scan<Model, Words>(stream, op, c, layout);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
