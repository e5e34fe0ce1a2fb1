// The tensor-core instructions of compute capability 9.0. Four warps issue one together, each with
// 16 rows of the first factor in its registers, laid out as in cuda/mma.cuh. The second factor is
// in shared memory. They run in the background until they are waited for.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>

namespace snn::cuda::hopper {

/// A lane's share of 16 rows. Element 4 j + 2 h + e is row g + 8 h and column 8 j + 2 q + e.
template <int Width>
using Sums = float[Width / 2];

/// Comes between writing registers and the products that read them.
__device__ __forceinline__ void begin_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

/// Ends a batch of products.
__device__ __forceinline__ void end_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

/// Waits until no more than `Pending` batches are still running.
template <int Pending>
__device__ __forceinline__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

/// Keeps the compiler from moving a use of the sums across this point.
template <int Count>
__device__ __forceinline__ void pin(float (&c)[2][Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(c[0][i]), "+f"(c[1][i])::"memory");
}

/// Waits for every product.
template <int Count>
__device__ __forceinline__ void settle(float (&c)[2][Count]) {
  await_products<0>();
  pin(c);
}

/// Bits j and j + 16 as two bf16, 0 or 1, for j < 8.
__device__ __forceinline__ unsigned ones(unsigned bits, int j) {
  return (bits & 0x10001U << j) * (0x3f80U >> j);
}

#define SNN_EIGHT(i)                                                                  \
  "+f"(c[i]), "+f"(c[(i) + 1]), "+f"(c[(i) + 2]), "+f"(c[(i) + 3]), "+f"(c[(i) + 4]), \
      "+f"(c[(i) + 5]), "+f"(c[(i) + 6]), "+f"(c[(i) + 7])
#define SNN_SUMS_48 SNN_EIGHT(0), SNN_EIGHT(8), SNN_EIGHT(16)
#define SNN_SUMS_64 SNN_SUMS_48, SNN_EIGHT(24)
#define SNN_SUMS_96 SNN_SUMS_64, SNN_EIGHT(32), SNN_EIGHT(40)
#define SNN_SUMS_128 SNN_SUMS_96, SNN_EIGHT(48), SNN_EIGHT(56)
#define SNN_NAMES_48                                                        \
  "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, " \
  "%16, %17, %18, %19, %20, %21, %22, %23"
#define SNN_NAMES_64 SNN_NAMES_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define SNN_NAMES_96 \
  SNN_NAMES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define SNN_NAMES_128 \
  SNN_NAMES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"

/// c[64, Width] += a[64, 16] * b[16, Width]
#define SNN_PRODUCT(WIDTH, OPERANDS)                                                               \
  __device__ __forceinline__ void multiply(Sums<WIDTH>& c, const uint4& a, std::uint64_t b) {      \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #WIDTH "k16.f32.bf16.bf16 " SNN_NAMES_##WIDTH \
                 "}, " OPERANDS ", 1, 1, 1, 1;"                                                    \
                 : SNN_SUMS_##WIDTH                                                                \
                 : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b));                                \
  }
SNN_PRODUCT(48, "{%24, %25, %26, %27}, %28")
SNN_PRODUCT(64, "{%32, %33, %34, %35}, %36")
SNN_PRODUCT(96, "{%48, %49, %50, %51}, %52")
SNN_PRODUCT(128, "{%64, %65, %66, %67}, %68")

/// The same with 32 terms in the same time. `a` has two of every four, and `places` says which: in
/// the first two lanes of each four for `Half` 0, and otherwise in the last two.
template <int Half>
__device__ __forceinline__ void multiply_sparse(Sums<128>& c, const uint4& a, std::uint64_t b,
                                                unsigned places) {
  asm volatile("wgmma.mma_async.sp.sync.aligned.m64n128k32.f32.bf16.bf16 " SNN_NAMES_128
               "}, {%64, %65, %66, %67}, %68, %69, %70, 1, 1, 1, 1;"
               : SNN_SUMS_128
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(b), "r"(places), "n"(Half));
}

}  // namespace snn::cuda::hopper
