// What a warp of a forward scan of synapse_scans.cuh reads, multiplies and writes.
//
// A product has 16 channels by eight patches: two for each column. Those are a step's own and the
// lagged one, or for a model without a lag, two steps in a row.
#pragma once

#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {

inline constexpr float sum_scale = 0x1p-55F;  ///< Keeps every scaled weight in the range of bf16.
template <class Model>
inline constexpr int product_steps = Model::lagged ? 1 : 2;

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

/// Launches the scan in relays and returns true, if it suits them. The patches are written.
bool forward_in_relay(const Stream& stream, const ops::FusedSynapseForward& op,
                      const Layout& layout);

}  // namespace snn::cuda::synapse_scans
