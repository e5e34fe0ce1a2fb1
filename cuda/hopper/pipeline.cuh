// How kernels for compute capability 9.0 or later move a factor of their product. The copy engine
// (TMA) brings it into a ring of stages in shared memory, 64 terms at a time, and barriers say
// which stages are full.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <initializer_list>

#include "cuda/synapses.cuh"

namespace snn::cuda::hopper {

inline constexpr int stage_terms = 64;
inline constexpr int box_columns = 64;
inline constexpr int group_threads = 128;  ///< Of a warpgroup.

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// A kernel's dynamic shared memory. It must have no other, so that this is aligned for the boxes.
template <class Layout>
__device__ __forceinline__ Layout& shared_memory() {
  extern __shared__ __align__(1024) std::uint8_t aligned_memory[];
  return *reinterpret_cast<Layout*>(aligned_memory);
}

/// One axis of a matrix in bf16 whose rows are split into several.
struct RowAxis {
  Index size;
  int stride;  ///< In rows.
  int box;     ///< For a Factor, the boxes of all the axes multiply to stage_terms.
};

/// Tells the copy engine of a matrix. What a box lacks of it arrives as zeros. A box is
/// `box_columns` wide, or half of that.
CUtensorMap map_matrix(const void* data, int columns, int pitch,
                       std::initializer_list<RowAxis> rows, int box_width = box_columns);

/// Comes between a thread's stores to shared memory and what the copy engine does with it.
__device__ __forceinline__ void fence_for_copy_engine() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

class Barrier {
 public:
  // NOLINTBEGIN(readability-make-member-function-const): they change it through its address.
  __device__ void start(unsigned arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals));
  }
  /// The whole warp calls it, and counts as one arrival.
  __device__ __forceinline__ void arrive_as_warp() {
    __syncwarp();
    asm volatile(
        "{ .reg .pred one; elect.sync _|one, 0xffffffff; "
        "@one mbarrier.arrive.shared::cta.b64 _, [%0]; }" ::"r"(address())
        : "memory");
  }
  /// An arrival that also makes the barrier wait for the copy engine.
  __device__ __forceinline__ void expect(unsigned bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }
  // NOLINTEND(readability-make-member-function-const)
  __device__ __forceinline__ void wait(unsigned parity) const {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; "
        "@!done bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }
  [[nodiscard]] __device__ __forceinline__ unsigned address() const {
    return shared_address(&state_);
  }

 private:
  std::uint64_t state_;
};

/// Starts to copy a box from a matrix with one axis of rows. The barrier must expect it.
__device__ __forceinline__ void fetch_box(void* to, const CUtensorMap& map, int column, int row,
                                          const Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%2, %3}], [%4];" ::"r"(shared_address(to)),
      "l"(&map), "r"(column), "r"(row), "r"(barrier.address())
      : "memory");
}

/// The same for a multiple of 16 bytes in a row.
__device__ __forceinline__ void fetch_bytes(void* to, const void* from, unsigned bytes,
                                            const Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(shared_address(to)),
      "l"(from), "r"(bytes), "r"(barrier.address())
      : "memory");
}

/// A thread's place in a ring.
template <unsigned Stages>
struct Turn {
  unsigned stage = 0;
  unsigned parity = 0;

  __device__ __forceinline__ void advance() {
    stage = stage == Stages - 1 ? 0 : stage + 1;
    parity ^= stage == 0 ? 1 : 0;
  }
};

template <unsigned Stages>
struct Ring {
  Barrier full[Stages];
  Barrier empty[Stages];

  /// The whole block calls it, with the arrivals that fill a stage and those that empty it.
  __device__ void start(unsigned writers, unsigned readers) {
    if (threadIdx.x < Stages) {
      full[threadIdx.x].start(writers);
      empty[threadIdx.x].start(readers);
      fence_for_copy_engine();
    }
    __syncthreads();
  }
  __device__ __forceinline__ void await_room(const Turn<Stages>& turn) const {
    empty[turn.stage].wait(turn.parity ^ 1U);
  }
  __device__ __forceinline__ void await_data(const Turn<Stages>& turn) const {
    full[turn.stage].wait(turn.parity);
  }
};

/// A stage's rows of `Width` columns, in boxes whose rows are swizzled over the banks.
template <int Width>
struct alignas(1024) Factor {
  static constexpr int boxes = ceil_div(Width, box_columns);

  uint4 data[boxes][stage_terms][box_columns / 8];

  /// See fetch_box().
  __device__ __forceinline__ void fetch(const CUtensorMap& map, int column, int row,
                                        const Barrier& barrier) {
#pragma unroll
    for (int i = 0; i < boxes; ++i) fetch_box(data[i], map, column + i * box_columns, row, barrier);
  }
  /// The same with three axes of rows, from a place along the second.
  __device__ __forceinline__ void fetch_along_second(const CUtensorMap& map, int column, int place,
                                                     const Barrier& barrier) {
#pragma unroll
    for (int i = 0; i < boxes; ++i) {
      asm volatile(
          "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
          "[%0], [%1, {%2, 0, %3, 0}], [%4];" ::"r"(shared_address(data[i])),
          "l"(&map), "r"(column + i * box_columns), "r"(place), "r"(barrier.address())
          : "memory");
    }
  }

  /// How the tensor cores find the rows from `term` on: the address, the distances between boxes
  /// and between eight rows, all in runs of 16 bytes, and the kind of swizzle.
  [[nodiscard]] __device__ __forceinline__ std::uint64_t from(int term) const {
    constexpr unsigned row_runs = box_columns / 8;
    constexpr std::uint64_t upper = 8 * row_runs | 1U << 30U;
    return upper << 32U |
           (shared_address(data) / 16 + term * row_runs + (stage_terms * row_runs << 16U));
  }
};

/// A block has 8 or 12 warps that multiply, and then a warpgroup that feeds them. That one gives
/// most of its registers to the others.
template <int Warps>
struct Roles {
  static constexpr int threads = 32 * Warps + group_threads;

  __device__ __forceinline__ static void feed() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Warps == 8 ? 72 : 32));
  }
  __device__ __forceinline__ static void multiply() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Warps == 8 ? 216 : 160));
  }
};

}  // namespace snn::cuda::hopper
