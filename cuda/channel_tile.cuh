// How a block takes sums for each channel. A thread keeps eight neighbouring channels, and the
// rows of the block take positions in turn. The grid is [ops::NormParts::blocks(),
// ops::NormParts::count].
#pragma once

#include "core/ops/batch_norm.hpp"
#include "cuda/vectors.cuh"

namespace snn::cuda {

inline constexpr int channel_tile_threads = 256;

class ChannelTile {
 public:
  __device__ explicit ChannelTile(const ops::NormParts& parts)
      : lanes_(ceil_div(parts.channels / 8, parts.blocks())), rows_(channel_tile_threads / lanes_) {
    const auto own = static_cast<int>(threadIdx.x);
    channel = (static_cast<int>(blockIdx.x) * lanes_ + own % lanes_) * 8;
    const bool idle = own / lanes_ >= rows_ || channel >= parts.channels;
    first = idle ? 1 << 30 : static_cast<int>(blockIdx.y) * rows_ + own / lanes_;
    stride = static_cast<int>(gridDim.y) * rows_;
    if (idle) channel = 0;
  }

  /// Adds up the threads' two sums for each channel, in a fixed order.
  __device__ void store(const ops::NormParts& parts, const float (&sums)[2][8]) const {
    __shared__ float shared[2][channel_tile_threads * 8];
#pragma unroll
    for (int k = 0; k < 2 * 8; ++k) shared[k / 8][threadIdx.x * 8 + k % 8] = sums[k / 8][k % 8];
    __syncthreads();
    const int count = lanes_ * 8;
    for (auto i = static_cast<int>(threadIdx.x); i < 2 * count; i += channel_tile_threads) {
      const int which = i < count ? 0 : 1;
      const int own = i - which * count;
      float total = 0;
      for (int row = 0; row < rows_; ++row) total += shared[which][row * count + own];
      const int c = static_cast<int>(blockIdx.x) * count + own;
      if (c < parts.channels) parts.of(blockIdx.y, which)[c] = total;
    }
  }

  int channel;  ///< The first of this thread's.
  int first;    ///< Its first position, which is past the last if it has no work.
  int stride;

 private:
  int lanes_, rows_;
};

}  // namespace snn::cuda
