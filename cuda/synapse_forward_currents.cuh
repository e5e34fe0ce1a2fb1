// The currents of a lane's two neurons in a forward scan of synapse_scans.cuh, with the lagged
// ones.
#pragma once

#include "cuda/synapse_forward_warp.cuh"

namespace snn::cuda::synapse_scans {

/// Over a stretch.
template <int Steps>
struct Currents {
  float own[Steps][2];
  float lagged[Steps][2];
};

template <bool Lagged, int Steps, int Words>
__device__ __forceinline__ Currents<Steps> multiply_stretch(const WarpWeights<Words>& weights,
                                                            const Word* patch) {
  float sums[Steps / product_steps<Lagged>][4]{};
  multiply<Lagged>(weights, patch, sums);
  Currents<Steps> currents;
#pragma unroll
  for (int k = 0; k < 2 * Steps; ++k) {
    const float* pair = sums[k / 2 / product_steps<Lagged>] + k % 2 * 2;
    currents.own[k / 2][k % 2] = pair[k / 2 % product_steps<Lagged>];
    currents.lagged[k / 2][k % 2] = Lagged ? pair[1] : 0;
  }
  return currents;
}

/// Keeps a lane's currents until they are the lagged ones, which spares half the products. They
/// only cut off the tail of the PSP, at under 1% of its peak, so bf16 is exact enough. The first
/// stretch is repeated behind the last, so that none has to wrap.
class CurrentRing {
 public:
  static constexpr int stretch_steps = 8;

  SNN_INLINE static int steps(int lag) {
    return (ceil_div(lag, +stretch_steps) + 1) * stretch_steps;
  }
  SNN_INLINE static int runs(int lag) { return (steps(lag) + stretch_steps) * 8; }

  __device__ CurrentRing(uint4* memory, int lag)
      : own_(reinterpret_cast<unsigned*>(memory) + lane()), lag_(lag), steps_(steps(lag)) {}

  __device__ void clear() {
#pragma unroll 8
    for (int j = 0; j < steps_ + stretch_steps; ++j) own_[32 * j] = 0;
  }

  __device__ __forceinline__ void exchange(Currents<stretch_steps>& currents) {
    unsigned pairs[stretch_steps];
#pragma unroll
    for (int j = 0; j < stretch_steps; ++j) {
      pairs[j] = pack_pair(DType::bf16, currents.own[j][0], currents.own[j][1]);
      own_[32 * (next_ + j)] = pairs[j];
    }
    if (next_ == 0) {
#pragma unroll
      for (int j = 0; j < stretch_steps; ++j) own_[32 * (steps_ + j)] = pairs[j];
    }
    const int lagged = next_ - lag_ + (next_ < lag_ ? steps_ : 0);
#pragma unroll
    for (int j = 0; j < stretch_steps; ++j) {
      const unsigned pair = own_[32 * (lagged + j)];
      currents.lagged[j][0] = __uint_as_float(pair << 16U);
      currents.lagged[j][1] = __uint_as_float(pair & 0xffff0000U);
    }
    next_ = next_ + stretch_steps < steps_ ? next_ + stretch_steps : 0;
  }

 private:
  unsigned* own_;
  int lag_, steps_;
  int next_ = 0;
};

}  // namespace snn::cuda::synapse_scans
