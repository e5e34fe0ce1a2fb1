// Tensor-core instructions on bf16, from compute capability 8.0. Older GPUs never reach them.
//
// In a fragment, lane 4 g + q holds row g (and g + 8) and columns 2 q and 2 q + 1.
#pragma once

#include <cuda_runtime.h>

namespace snn::cuda {

/// c[16, 8] += a[16, 16] * b[16, 8]
__device__ __forceinline__ void mma([[maybe_unused]] float (&c)[4], [[maybe_unused]] const uint4& a,
                                    [[maybe_unused]] unsigned b0, [[maybe_unused]] unsigned b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b0), "r"(b1));
#endif
}

/// A lane's part of the identity of 8 x 8.
__device__ __forceinline__ unsigned mma_identity() {
  const unsigned g = threadIdx.x % 32 / 4;
  return g / 2 == threadIdx.x % 4 ? 0x3f80U << (g % 2 * 16) : 0;
}

/// Adds a lane's own eight bf16 to its eight sums, as a product with the identity: two instructions
/// in place of sixteen. The whole warp must call it.
__device__ __forceinline__ void add_by_mma([[maybe_unused]] float (&c)[8],
                                           [[maybe_unused]] const uint4& x,
                                           [[maybe_unused]] unsigned identity = mma_identity()) {
#if __CUDA_ARCH__ >= 800
  const auto add = [&](float* sums, unsigned first, unsigned second) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(first), "r"(second), "r"(identity));
  };
  add(c, x.x, x.y);
  add(c + 4, x.z, x.w);
#endif
}

/// Four 8 x 8 matrices from shared memory. Lanes 8 i to 8 i + 7 point at the rows of matrix i, and
/// may give a number of bytes to go on from there.
template <bool Transposed>
__device__ __forceinline__ uint4 load_matrices(const uint4* row, unsigned bytes = 0) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row)) + bytes;
  uint4 m;
  if constexpr (Transposed) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(m.x), "=r"(m.y), "=r"(m.z), "=r"(m.w)
                 : "r"(address));
  }
  return m;
}

/// The reverse, from compute capability 9.0.
template <bool Transposed>
__device__ __forceinline__ void store_matrices(uint4* row, const uint4& m, unsigned bytes = 0) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row)) + bytes;
  if constexpr (Transposed) {  // NOLINT(bugprone-branch-clone): it does not compare assembly.
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
        "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
        : "memory");
  } else {
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
                 "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
                 : "memory");
  }
}

}  // namespace snn::cuda
