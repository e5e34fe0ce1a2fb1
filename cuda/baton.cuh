// For warps that take the stretches of one scan in turn.
#pragma once

#include "cuda/scan_tile.cuh"

namespace snn::cuda {

inline constexpr int max_relay_warps = 4;  ///< Of a block.

/// Passes what each lane remembers to the next warp of a relay, which is some neighbours in a
/// block. It needs all the barriers that a block can have, so that four fit on a multiprocessor.
template <class Held>
class Baton {
 public:
  __device__ explicit Baton(int relay_warps)
      : warp_(threadIdx.x / 32),
        next_(warp_ % relay_warps == relay_warps - 1U ? warp_ + 1 - relay_warps : warp_ + 1) {}

  [[nodiscard]] __device__ __forceinline__ Held take() const {
    asm volatile("bar.sync %0, 64;" ::"r"(1 + warp_) : "memory");
    return held(warp_);
  }
  __device__ __forceinline__ void pass(const Held& own) const {
    held(next_) = own;
    asm volatile("bar.arrive %0, 64;" ::"r"(1 + next_) : "memory");
  }

 private:
  __device__ static Held& held(unsigned warp) {
    __shared__ Held memory[max_relay_warps][32];
    return memory[warp][lane()];
  }

  unsigned warp_, next_;
};

}  // namespace snn::cuda
