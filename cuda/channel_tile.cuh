// How a block takes sums for each channel. A thread keeps some neighbouring channels, and the rows
// of the block take positions in turn. The grid is [ops::NormParts::blocks(), at most
// ops::NormParts::count].
#pragma once

#include "core/ops/batch_norm.hpp"
#include "cuda/vectors.cuh"

namespace snn::cuda {

inline constexpr int channel_tile_threads = 256;

template <int Width>
class ChannelTile {
 public:
  /// The threads of a block: whole warps, of which few are idle.
  static int threads(const ops::NormParts& parts) {
    return ceil_div(channel_tile_threads / lanes(parts) * lanes(parts), 32) * 32;
  }

  __device__ explicit ChannelTile(const ops::NormParts& parts)
      : lanes_(lanes(parts)), rows_(static_cast<int>(blockDim.x) / lanes_) {
    const auto own = static_cast<int>(threadIdx.x);
    channel = (static_cast<int>(blockIdx.x) * lanes_ + own % lanes_) * Width;
    const bool idle = own / lanes_ >= rows_ || channel >= parts.channels;
    first = idle ? 1 << 30 : static_cast<int>(blockIdx.y) * rows_ + own / lanes_;
    stride = static_cast<int>(gridDim.y) * rows_;
    if (idle) channel = 0;
  }

  /// Adds up the threads' two sums for each channel, in a fixed order. Parts without a block get 0.
  __device__ void store(const ops::NormParts& parts, const float (&sums)[2][Width]) const {
    __shared__ float shared[2][channel_tile_threads * Width];
#pragma unroll
    for (int k = 0; k < 2 * Width; ++k)
      shared[k / Width][threadIdx.x * Width + k % Width] = sums[k / Width][k % Width];
    __syncthreads();
    const int count = lanes_ * Width;
    for (auto i = static_cast<int>(threadIdx.x); i < 2 * count; i += static_cast<int>(blockDim.x)) {
      const int which = i < count ? 0 : 1;
      const int own = i - which * count;
      float total = 0;
      for (int row = 0; row < rows_; ++row) total += shared[which][row * count + own];
      const int c = static_cast<int>(blockIdx.x) * count + own;
      for (Index part = blockIdx.y; part < parts.count && c < parts.channels; part += gridDim.y)
        parts.of(part, which)[c] = part == Index{blockIdx.y} ? total : 0;
    }
  }

  int channel;  ///< The first of this thread's.
  int first;    ///< Its first position, which is past the last if it has no work.
  int stride;

 private:
  SNN_INLINE static int lanes(const ops::NormParts& parts) {
    return ceil_div(parts.channels / 8, parts.blocks()) * (8 / Width);
  }

  int lanes_, rows_;
};

}  // namespace snn::cuda
