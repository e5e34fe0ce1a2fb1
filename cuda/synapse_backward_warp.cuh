// What a warp of a backward scan of synapse_scans.cuh reads, multiplies and writes.
//
// A product has 16 channels by eight bits of the patch, and its terms are four steps of the warp's
// four columns. A warp keeps its share of the gradient in registers.
#pragma once

#include "cuda/synapse_scans.cuh"

namespace snn::cuda::synapse_scans {

/// On the gradient of the currents. Its products with the two highest spike_value() then stay in
/// the range of f32, for gradients from 1e-32 to 1e24. Lower ones would save instructions, and cut
/// it.
inline constexpr float gradient_scale = 0x1p46F;
inline constexpr int stage_steps = 8;

/// Some steps of a warp's inputs, in shared memory. Numbers are [step, column, pair of channels].
template <int Words>
struct Stage {
  uint4 slopes[stage_steps * 8];
  uint4 d_spikes[stage_steps * 8];
  uint4 patches[stage_steps * Words];
};

/// This lane's two channels, in some numbers of a Stage.
__device__ __forceinline__ float2 own_pair(const uint4* numbers, int step, int column) {
  const unsigned pair =
      (reinterpret_cast<const unsigned*>(numbers) + column * 8 + lane() / 4)[32 * step];
  return {__uint_as_float(pair << 16U), __uint_as_float(pair & 0xffff0000U)};
}

/// The bytes from step to step, worked out on the host to spare registers. The gradient of the
/// currents has those of the slopes.
struct Strides {
  unsigned slopes, d_spikes;
};

/// A lane's piece of a tensor in bf16, which it copies a stage at a time, going back from the last.
struct Trail {
  const char* from;
  unsigned steps;  ///< Zeros stand in for those that are not below this.

  template <class Piece>
  __device__ __forceinline__ void fetch(uint4* to, int first, unsigned stride, int leap) {
    constexpr unsigned at_once = sizeof(Piece) / 4;  // Steps.
    const unsigned step = first + lane() * at_once / 32;
#pragma unroll
    for (unsigned j = 0; j < stage_steps; j += at_once) {
      copy_or_clear(reinterpret_cast<Piece*>(to + 8 * j) + lane(),
                    reinterpret_cast<const Piece*>(strided(from, stride, j)), step + j < steps);
    }
    from -= static_cast<std::size_t>(leap) * stride;
  }
};

/// Copies a warp's slopes and the gradient of its spikes: 16 bytes in each lane if the channels are
/// a multiple of 8, and otherwise 4.
class Fetcher {
 public:
  __device__ Fetcher(const ops::FusedSynapseBackward& op, const Layout& layout, int group,
                     int first_channel, int first_step, bool pooled)
      : whole_(op.synapses.descriptor.out_channels % 8 == 0 && op.run % 8 == 0) {
    const int channels = op.synapses.descriptor.out_channels;
    const int within = whole_ ? lane() % 8 * 8 : lane() * 2;
    const int column = group * group_columns + within / warp_channels;
    const int channel = first_channel + within % warp_channels;
    const int2 place = layout.place(column);
    const bool real = column < layout.columns && channel < channels;
    const int feature = real ? place.y * channels + channel : -1;
    const int* runs = op.neurons.fused_backward.runs;
    const int source =
        real && runs != nullptr ? runs[feature / op.run] * op.run + feature % op.run : feature;
    const int step = first_step + (whole_ ? lane() / 8 : 0);
    const auto trail = [&](const Tensor& t, int ahead, int own) {
      return Trail{t.row<char>(Index{step + ahead} * t.batch + place.x) + 2 * own,
                   own >= 0 ? static_cast<unsigned>(max(t.steps - ahead, 0)) : 0};
    };
    slopes_ = trail(op.neurons.slope, 0, feature);
    const int ahead = op.neurons.latency;
    d_spikes_ = !pooled           ? trail(op.neurons.d_spikes, ahead, source)
                : column % 2 == 0 ? trail(op.pooled.d_spikes, ahead + op.pooled.latency, source)
                                  : trail(op.pooled.slope, ahead, source);
  }

  /// The stage after it starts `leap` steps earlier.
  template <int Words>
  __device__ __forceinline__ void fetch_next(Stage<Words>& stage, int first, const Strides& strides,
                                             int leap) {
    if (whole_) {
      slopes_.fetch<uint4>(stage.slopes, first, strides.slopes, leap);
      d_spikes_.fetch<uint4>(stage.d_spikes, first, strides.d_spikes, leap);
    } else {
      slopes_.fetch<Word>(stage.slopes, first, strides.slopes, leap);
      d_spikes_.fetch<Word>(stage.d_spikes, first, strides.d_spikes, leap);
    }
  }

 private:
  bool whole_;
  Trail slopes_, d_spikes_;
};

/// A warp's share of the weights' gradient. In sums_[word][i], column n is bit 4 n + i of the word.
template <int Words>
class WarpGradient {
 public:
  /// `d` has four steps of this lane's two neurons, and `patches` starts with the first of them.
  __device__ __forceinline__ void add(const float2* d, const uint4* patches) {
    const auto pair = [](float low, float high) { return pack_pair(DType::bf16, low, high); };
    const uint4 a{pair(d[0].x, d[1].x), pair(d[0].y, d[1].y), pair(d[2].x, d[3].x),
                  pair(d[2].y, d[3].y)};
    const Word* own = reinterpret_cast<const Word*>(patches) + lane() % 4 * Words;
    const int g = lane() / 4;
#pragma unroll
    for (int word = 0; word < Words; ++word) {
      const auto bytes = [&](int step) {
        const Word* first = own + step * group_columns * Words + word;
        return __byte_perm(first[0], first[group_columns * Words], 0x4000 + g / 2 * 0x1010);
      };
      const Word early = bytes(0);
      const Word late = bytes(2);
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const auto spikes = [&](Word two) {
          return spike_pair(rotate_left(two, 5 - g % 2 * 4 - i / 2 * 2), 6 + i % 2);
        };
        mma(sums_[word][i], a, spikes(early), spikes(late));
      }
    }
  }

  /// Writes the block's sum. Each warp hands what it has to the next, through shared memory.
  __device__ __forceinline__ void store(const ops::FusedSynapseBackward& op, int part,
                                        int channel) {
    extern __shared__ uint4 handed_sums[];
    auto* handed = reinterpret_cast<float4*>(handed_sums) + lane();
#pragma unroll 1
    for (unsigned turn = 0; turn < warps; ++turn) {
      __syncthreads();
      if (turn != threadIdx.x / 32) continue;
#pragma unroll
      for (int i = 0; i < 4 * Words; ++i) {
        float (&own)[4] = sums_[i / 4][i % 4];
        const float4 given = turn > 0 ? handed[32 * i] : float4{};
        handed[32 * i] = {own[0] += given.x, own[1] += given.y, own[2] += given.z,
                          own[3] += given.w};
      }
    }
    const ConvDescriptor& w = op.synapses.descriptor;
    if (threadIdx.x / 32 != warps - 1 || channel >= w.out_channels) return;
    float* to = op.parts + part * w.weights() + channel;
#pragma unroll
    for (int i = 0; i < 8 * Words; ++i) {
      const int k = i / 8 * word_bits + lane() % 4 * 8 + i % 8;
      const float* sums = sums_[i / 8][i % 4] + i % 8 / 4;
      const float factor = op.synapses.input.gain * (1 / (gradient_scale * spike_value(6 + i % 2)));
      if (k < w.fan_in())
        *reinterpret_cast<float2*>(to + k * w.out_channels) = {factor * sums[0], factor * sums[2]};
    }
  }

 private:
  float sums_[Words][4][4]{};
};

__device__ __forceinline__ void store_steps(const float2* d, char* to, int first, unsigned stride) {
#pragma unroll
  for (int j = 0; j < 4; ++j) {
    unsigned pair =
        pack_pair(DType::bf16, d[j].x * (1 / gradient_scale), d[j].y * (1 / gradient_scale));
    asm volatile("" : "+r"(pair));
    if (first + j >= 0) *reinterpret_cast<unsigned*>(bytes_on(to, first + j, stride)) = pair;
  }
}

}  // namespace snn::cuda::synapse_scans
