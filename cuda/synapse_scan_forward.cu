// A convolution and its neurons, forward in time; see synapse_scans.cuh.
//
// A product has 16 channels by eight patches: two for each column. Those are a step's own and the
// lagged one, or for a model without a lag, two steps in a row.
#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {
namespace {

inline constexpr float sum_scale = 0x1p-55F;  ///< Keeps every scaled weight in the range of bf16.
inline constexpr int stretch = 8;             ///< The steps whose products overlap.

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

/// Whether the model's constants can take in the factor on its currents.
template <class Model>
concept Amplifies = requires { &Model::amplified; };

/// A lane's two neurons.
template <class Model>
struct LaneNeurons {
  const typename Model::Constants& c;
  float gain;
  Word lag_bit;
  typename Model::template State<Scalar> states[2]{};
  Word recent[2]{};  ///< Spikes. Bit 0 is the last step of the present stretch.

  __device__ __forceinline__ void begin_stretch() {
    for (Word& spikes : recent) spikes <<= stretch;
  }

  /// Takes step j of a stretch, whose products are `sums`, and returns the two slopes in bf16.
  template <int Count>
  __device__ __forceinline__ unsigned step(const float (&sums)[Count][4], int j) {
    float slopes[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float* own = sums[Model::lagged ? j : j / 2] + 2 * i;
      const float factor = Amplifies<Model> ? 1 : gain;
      const float current = factor * own[Model::lagged ? 0 : j % 2];
      const int place = stretch - 1 - j;
      const Response<Scalar> out =
          Model::step(c, states[i],
                      Drive<Scalar>{current, static_cast<int>(current), factor * own[1],
                                    (recent[i] & lag_bit << place) != 0});
      asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p or.b32 %0, %0, %2; }"  // Or it takes two.
          : "+r"(recent[i])
          : "r"(static_cast<unsigned>(out.spike)), "r"(1U << place));
      slopes[i] = Model::template slope<Scalar>(c, out.voltage);
    }
    return pack_pair(DType::bf16, slopes[0], slopes[1]);
  }
};

/// The products of a stretch, from this lane's patch at its first step.
template <int Words, int Count>
__device__ __forceinline__ void multiply(const WarpWeights<Words>& weights, const Word* patch,
                                         float (&sums)[Count][4]) {
#pragma unroll
  for (int word = 0; word < Words; ++word) {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      weights.add(sums[i], word, patch[i * (stretch / Count) * group_columns * Words + word]);
  }
}

template <class Model>
__device__ __forceinline__ int spike_lag_of(const ops::FusedSynapseForward& op) {
  return Model::lagged ? op.neurons.spike_lag : 0;
}

template <class Model, int Words>
__device__ __forceinline__ void run_steps(const ops::FusedSynapseForward& op,
                                          const typename Model::Constants& c,
                                          const Layout& layout) {
  using Patches = PatchTile<Model, Words>;
  extern __shared__ uint4 memory[];
  Patches* tiles = reinterpret_cast<Patches*>(memory) + threadIdx.x / 32 * 2;
  const int2 own =
      layout.by_channel_tiles.split(static_cast<int>(blockIdx.x * warps + threadIdx.x / 32));
  const int group = own.x;
  if (group >= layout.groups) return;
  const auto fetch = [&](int first) {
    uint4* to = tiles[first / tile_steps % 2].data;
    layout.fetch<Words, tile_steps>(op.synapses.patches, group, first, to);
    if constexpr (Model::lagged) {
      layout.fetch<Words, tile_steps>(op.synapses.patches, group, first - op.neurons.current_lag,
                                      to + Patches::second * Words);
    }
    __pipeline_commit();
  };
  fetch(0);
  const int channels = op.synapses.descriptor.out_channels;
  const int channel = own.y * warp_channels + lane() / 4 * 2;
  const WarpWeights<Words> weights(op, channel);
  WarpSpikes spikes(op.neurons.spikes, layout, group, own.y * warp_channels);
  const int lag = spike_lag_of<Model>(op);
  LaneNeurons<Model> neurons{c, op.synapses.input.gain / sum_scale, lag > 0 ? 1U << lag : 0};

  const Tensor& slope = op.neurons.slope;
  const int column = group * group_columns + lane() % 4;
  const int2 place = layout.place(column);
  const bool keeps = slope.data != nullptr && column < layout.columns && channel < channels;
  const int kept_steps = keeps ? layout.steps : 0;
  auto* slopes = slope.row<unsigned>(place.x) + (place.y * channels + channel) / 2;
  const unsigned stride = slope.batch * slope.pitch() / 2;
  const int patch = (lane() / 4 % 2 * Patches::second * group_columns + lane() / 8) * Words;

#pragma unroll 1
  for (int first = 0; first < layout.steps; first += tile_steps) {
    __pipeline_wait_prior(0);
    __syncwarp();
    if (first + tile_steps < layout.steps) fetch(first + tile_steps);
    const Word* patches = reinterpret_cast<const Word*>(tiles[first / tile_steps % 2].data) + patch;
    const int length = min(tile_steps, layout.steps - first);
    int done = 0;
#pragma unroll 1
    for (; done < length; done += stretch, slopes += std::size_t{stretch} * stride) {
      float sums[Model::lagged ? stretch : stretch / 2][4]{};
      multiply(weights, patches + done * group_columns * Words, sums);
      unsigned results[stretch];
      neurons.begin_stretch();
#pragma unroll
      for (int j = 0; j < stretch; ++j) results[j] = neurons.step(sums, j);
      const int left = kept_steps - first - done;
#pragma unroll
      for (unsigned j = 0; j < stretch; ++j) {
        asm volatile("" : "+r"(results[j]));  // A branch around a slope would split the stretch.
        const auto step = static_cast<int>(j);
        if (step < left) slopes[std::size_t{j} * stride] = results[j];
      }
    }
    const auto fired = [&](int i) {
      return __brev(neurons.recent[i] >> (done - length)) >> (tile_steps - length);
    };
    spikes.write(first, {fired(0), fired(1)});
  }
  if (op.neurons.spike_count != nullptr) spikes.add_count_to(op.neurons.spike_count);
}

template <class Model, int Words>
__global__ void __launch_bounds__(32 * warps, Words <= 2   ? 6
                                              : Words <= 5 ? 4
                                                           : 3)
    scan_forward(const __grid_constant__ ops::FusedSynapseForward op,
                 const __grid_constant__ typename Model::Constants c,
                 const __grid_constant__ Layout layout) {
  if constexpr (compiled) run_steps<Model, Words>(op, c, layout);
}

}  // namespace

void forward(const Stream& stream, const ops::FusedSynapseForward& op) {
  const Layout layout(op.synapses);
  write_patches(stream, op.synapses, op.neurons.spikes);
  with_model(op.neurons.kernel, [&]<class Model>(Model, auto c) {
    if constexpr (Amplifies<Model>) c = Model::amplified(c, op.synapses.input.gain / sum_scale);
    with_words<Model>(layout.words, [&]<int Words>(std::integral_constant<int, Words>) {
      prefer_shared(scan_forward<Model, Words>);
      launch_shared(stream, scan_forward<Model, Words>,
                    ceil_div(layout.groups * layout.channel_tiles, +warps), 32 * warps,
                    2 * warps * sizeof(PatchTile<Model, Words>), op, c, layout);
    });
  });
}

}  // namespace snn::cuda::synapse_scans
