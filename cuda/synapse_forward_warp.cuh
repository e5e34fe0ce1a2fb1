// What a warp of a forward scan of synapse_scans.cuh reads, multiplies and writes.
//
// A product has 16 channels by eight patches: two for each column. Those are two steps in a row, or
// if it is `Lagged`, a step's own patch and the lagged one.
#pragma once

#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {

inline constexpr float sum_scale = 0x1p-55F;  ///< Keeps every scaled weight in the range of bf16.
template <bool Lagged>
inline constexpr int product_steps = Lagged ? 1 : 2;

/// A lane turns `count` bits of each half of a patch's `word` into operands, from bit `first` on.
/// Four lanes divide a pair of words among them, or the last word if it has no partner.
struct LaneBits {
  int word, first, count;

  __device__ __forceinline__ LaneBits(int even_word, int words)
      : word(even_word + (even_word + 1 < words ? lane() % 4 / 2 : 0)),
        first(even_word + 1 < words ? lane() % 2 * 8 : lane() % 4 * 4),
        count(even_word + 1 < words ? 8 : 4) {}
};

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
      const LaneBits own(i / 8 * 2, Words);
      const int k = own.word * word_bits + own.first + i % 8;
      const unsigned low = row(k);
      const unsigned high = row(k + 16);
      const float factor = sum_scale / spike_value(i % 8);
      const auto scaled = [&](unsigned bits) { return factor * __uint_as_float(bits); };
      pairs_[i] = {pack_pair(DType::bf16, scaled(low << 16U), scaled(high << 16U)),
                   pack_pair(DType::bf16, scaled(low & 0xffff0000U), scaled(high & 0xffff0000U))};
    }
  }

  /// Adds the product with a word of this lane's patch, and with the next if there is one.
  __device__ __forceinline__ void add(float (&sums)[4], int even_word, const Word* patch) const {
    const LaneBits own(even_word, Words);
    const Word bits = rotate_left(patch[own.word], 7 - own.first);
#pragma unroll
    for (int i = 0; i < own.count; i += 2) {
      const uint2& first = pairs_[4 * even_word + i];
      const uint2& second = pairs_[4 * even_word + i + 1];
      mma(sums, {first.x, first.y, second.x, second.y}, spike_pair(bits, i),
          spike_pair(bits, i + 1));
    }
  }

 private:
  uint2 pairs_[4 * Words];
};

/// Whether each half of each word of the spikes belongs to one warp.
SNN_INLINE bool writes_whole(const Tensor& spikes, int channels) {
  return channels % warp_channels == 0 && spikes.features % word_bits == 0;
}

/// Writes the spikes of a warp's neurons, a tile at a time. Unless writes_whole(), the tensor
/// starts as zeros.
class WarpSpikes {
 public:
  /// `site` is that of the warp's first channel in this lane's column, which may not be `real`.
  __device__ WarpSpikes(const Tensor& spikes, int channels, Site site, bool real)
      : spikes_(spikes),
        whole_(writes_whole(spikes, channels)),
        offset_(site.sample * spikes.pitch() + site.index),
        steps_(real ? spikes.steps : 0) {}

  /// Bit j of fired[i] is step first + j of this lane's neuron i. Neurons that the layer lacks have
  /// no input, and so never fire.
  __device__ __forceinline__ void write(int first, const Word (&fired)[2]) {
    count_ += __popc(fired[0]) + __popc(fired[1]);
    // Each half of these becomes a step of the column's 16 channels. The four columns of a step are
    // then written together, which spares the memory three in four requests.
    Word steps[2]{select_bits(0x55555555U, fired[0], fired[1] << 1U),
                  select_bits(0x55555555U, fired[0] >> 1U, fired[1])};
    for (Word& two : steps) two = swap_bits<2>(swap_bits<4>(swap_bits<8>(two, 16), 8), 4);
    const unsigned step_bytes = spikes_.batch * spikes_.words() * sizeof(Word);
    auto* halves = static_cast<std::uint16_t*>(spikes_.data) + offset_ / 16;
    Word* words = static_cast<Word*>(spikes_.data) + offset_ / word_bits;
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const int step = first + k / 2 * 16 + lane() / 4 * 2 + k % 2;
      const Word bits = steps[k % 2] >> k / 2 * 16 & 0xffffU;
      if (whole_) {
        if (step < steps_) *bytes_on(halves, step, step_bytes) = bits;
        continue;
      }
      const Word low = bits << offset_ % word_bits;
      const Word high = __funnelshift_l(bits, 0, offset_);
      if (low != 0) atomicOr(bytes_on(words, step, step_bytes), low);
      if (high != 0) atomicOr(bytes_on(words, step, step_bytes) + 1, high);
    }
  }

  __device__ void add_count_to(std::uint64_t* total) {
    for (int half = 16; half > 0; half /= 2) count_ += __shfl_xor_sync(all_lanes, count_, half);
    if (lane() == 0) atomicAdd(reinterpret_cast<unsigned long long*>(total), count_);
  }

 private:
  const Tensor& spikes_;
  bool whole_;
  unsigned offset_;  // In bits, within a step.
  int steps_;
  unsigned count_ = 0;
};

/// A tile of a warp's patches in shared memory. The margin puts the lagged ones in other banks.
template <bool Lagged, int Words>
struct PatchTile {
  static constexpr int second = Lagged ? tile_steps + 1 : 1;  ///< In steps, from the first.
  uint4 data[(Lagged ? second + tile_steps : tile_steps) * Words];
};

/// Some products in a row, from this lane's patch at their first step.
template <bool Lagged, int Words, int Count>
__device__ __forceinline__ void multiply(const WarpWeights<Words>& weights, const Word* patch,
                                         float (&sums)[Count][4]) {
#pragma unroll
  for (int word = 0; word < Words; word += 2) {
#pragma unroll
    for (int i = 0; i < Count; ++i)
      weights.add(sums[i], word, patch + i * product_steps<Lagged> * group_columns * Words);
  }
}

/// A warp's channels of a group of columns, and where this lane's two neurons are.
template <bool Lagged, int Words>
struct Unit {
  using Patches = PatchTile<Lagged, Words>;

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

  /// Where the state of this lane's neuron i waits for the next chunk.
  template <class State>
  [[nodiscard]] __device__ StoredState<State> stored(int i) const {
    return {op.neurons.state, op.neurons.spikes, Site{site().sample, site().index + i}};
  }
  [[nodiscard]] __device__ bool carries_state() const {
    return real() && op.neurons.state != nullptr;
  }

  [[nodiscard]] __device__ WarpSpikes spikes() const {
    return {op.neurons.spikes,
            channels(),
            {site().sample, site().index - lane() / 4 * 2},
            column() < layout.columns};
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
    layout.fetch<Words, tile_steps>(op.synapses.patches, group, first, layout.early, to.data);
    if constexpr (Lagged) {
      layout.fetch<Words, tile_steps>(op.synapses.patches, group, first - op.neurons.current_lag,
                                      layout.early, to.data + Patches::second * Words);
    }
    __pipeline_commit();
  }
  /// This lane's, at the first step of a tile.
  __device__ static const Word* patch_in(const uint4* tile) {
    return reinterpret_cast<const Word*>(tile) +
           (lane() / 4 % 2 * Patches::second * group_columns + lane() / 8) * Words;
  }
};

/// Launches the scan in relays and returns true, if it suits them. The patches are written.
bool forward_in_relay(const Stream& stream, const ops::FusedSynapseForward& op,
                      const Layout& layout);

}  // namespace snn::cuda::synapse_scans
