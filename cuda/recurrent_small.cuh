// The circuit of a recurrent layer of few neurons, whose steps are bound by latency; see
// recurrent_steps.cuh. A block has one sample, and each warp keeps the weights of its neurons in
// registers. A step then needs only one barrier.
#pragma once

#include "cuda/mma.cuh"
#include "cuda/recurrent_scans.cuh"

namespace snn::cuda::recurrent {

/// All columns of its products are the same vector. The rows are in such an order that each lane
/// finds its own neuron among its results, and the terms in the order in which it loads them.
class SmallCircuit {
 public:
  static constexpr int max_threads = max_small;
  static constexpr int ahead = stretch;

  __device__ __forceinline__ SmallCircuit(const Tensor& like, const ops::Weights& weights,
                                          bool transposed, void* /*workspace*/)
      : column_(static_cast<int>(blockIdx.x), static_cast<int>(threadIdx.x) / word_bits),
        real_(column_.neuron() < like.features),
        wide_(like.words() > words / 2) {
    for (unsigned i = threadIdx.x; i < 2 * max_small; i += blockDim.x) sent(0)[i] = 0;
    const int pitch = ops::Weights::pitch(DType::bf16, like.features);
    const int row_stride = transposed ? pitch : 1;
    const int term_stride = transposed ? 1 : pitch;
    const auto weight = [&](int row, int k) -> unsigned {
      const auto* all = static_cast<const std::uint16_t*>(weights.data);
      return max(row, k) < like.features ? all[row * row_stride + k * term_stride] : 0;
    };
    const auto pair = [&](int row, int k) { return weight(row, k) | weight(row, k + 1) << 16U; };
#pragma unroll
    for (int i = 0; i < 4 * words; ++i) {
      const int row = (column_.neuron() & ~3) + i % 2 * 2;
      const int k = i / 4 * word_bits + lane() % 4 * 8 + i / 2 % 2 * 4;
      weights_[i] = {pair(row, k), pair(row + 1, k), pair(row, k + 2), pair(row + 1, k + 2)};
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ static bool live() { return true; }
  [[nodiscard]] __device__ bool real() const { return real_; }
  [[nodiscard]] __device__ const Column& column() const { return column_; }

  __device__ __forceinline__ void send(unsigned step, float value) const {
    if (real_) sent(step)[threadIdx.x] = pack_pair(DType::bf16, value, 0);
  }

  [[nodiscard]] __device__ __forceinline__ float receive(unsigned step) const {
    __syncthreads();
    const uint4* terms = reinterpret_cast<const uint4*>(sent(step)) + lane() % 4;
    uint4 x[words];
#pragma unroll
    for (int w = 0; w < words; ++w) x[w] = terms[4 * w];
    float c[4][4]{};
    const auto add = [&](int w) {
      mma(c[0], weights_[4 * w], x[w].x, x[w].y);
      mma(c[1], weights_[4 * w + 1], x[w].x, x[w].y);
      mma(c[2], weights_[4 * w + 2], x[w].z, x[w].w);
      mma(c[3], weights_[4 * w + 3], x[w].z, x[w].w);
    };
    add(0);
    add(1);
    if (wide_) {
      add(2);
      add(3);
    }
    const bool odd = lane() % 2 != 0;
    const float low = odd ? c[0][2] + c[2][2] : c[0][0] + c[2][0];
    const float high = odd ? c[1][2] + c[3][2] : c[1][0] + c[3][0];
    return lane() % 4 < 2 ? low : high;
  }

 private:
  static constexpr int words = max_small / word_bits;

  /// In bf16. Nobody is two steps ahead of a reader, so two buffers are enough.
  __device__ static std::uint16_t* sent(unsigned step) {
    __shared__ __align__(16) std::uint16_t memory[2 * max_small];
    return memory + step % 2 * max_small;
  }

  Column column_;
  bool real_, wide_;
  uint4 weights_[4 * words];
};

}  // namespace snn::cuda::recurrent
