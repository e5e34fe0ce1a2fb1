// How a backward scan applies an ops::FusedBackward.
#pragma once

#include "core/ops/kernels.hpp"
#include "cuda/mma.cuh"
#include "cuda/scan_tile.cuh"

namespace snn::cuda {

/// The piece of each row of d_spikes that this lane fetches, or -1.
template <DType Type>
__device__ int source_piece(const ops::FusedBackward& fused_backward, int neurons,
                            const Column& column) {
  const int own = Tile<Type>::piece_of(fused_backward.dense != nullptr ? 0 : column.word);
  if (fused_backward.runs == nullptr) return own;
  constexpr int run_pieces = ops::FusedBackward::run * Tile<Type>::pieces / word_bits;
  const int run = own / run_pieces;
  const int target = run * ops::FusedBackward::run < neurons ? fused_backward.runs[run] : -1;
  return target < 0 ? -1 : target * run_pieces + own % run_pieces;
}

/// Turns a tile of a narrow dense layer's d_current into the gradient of this warp's spikes, in
/// place. The order of a product's terms is free, and so is that of its columns: both are chosen so
/// that a lane reads and writes the same 16 bytes.
class FusedDenseBackward {
 public:
  __device__ FusedDenseBackward(const ops::FusedBackward& fused_backward, int outputs, int neurons,
                                const Column& column) {
    const int g = lane() / 4;
    const int left = outputs - 8 * (lane() % 4);
    const auto mask = [&](int k) {
      return (k < left ? 0xffffU : 0) | (k + 1 < left ? 0xffff0000U : 0);
    };
    real_ = {mask(0), mask(2), mask(4), mask(6)};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      const int neuron = column.word * word_bits + g / 2 * 8 + 2 * j + g % 2;
      const Index piece = Index{neuron} * ceil_div(outputs, 8) + lane() % 4;
      const bool there = fused_backward.dense != nullptr && left > 0 && neuron < neurons;
      weights_[j] = there ? static_cast<const uint4*>(fused_backward.dense)[piece] : uint4{};
    }
  }

  __device__ void apply(uint4* tile) const {
    uint4 rows[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const uint4 row = tile[32 * i + lane()];
      rows[i] = {row.x & real_.x, row.y & real_.y, row.z & real_.z, row.w & real_.w};
    }
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const uint4& upper = rows[i];
      const uint4& lower = rows[i + 1];
      float c[4][4]{};
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        mma(c[j], {upper.x, lower.x, upper.y, lower.y}, weights_[j].x, weights_[j].y);
        mma(c[j], {upper.z, lower.z, upper.w, lower.w}, weights_[j].z, weights_[j].w);
      }
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const auto pair = [&](int j) {
          return pack_pair(DType::bf16, c[j][2 * half], c[j][2 * half + 1]);
        };
        tile[32 * (i + half) + lane()] = {pair(0), pair(1), pair(2), pair(3)};
      }
    }
  }

 private:
  uint4 real_;  // Clears the padding of a row.
  uint4 weights_[4];
};

}  // namespace snn::cuda
