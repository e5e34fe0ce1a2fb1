// Streams, and how kernels are launched on them.
#pragma once

#include <cuda_runtime.h>

#include <memory>
#include <string>

#include "core/portable.hpp"
#include "cuda/vectors.cuh"
#include "snn/error.hpp"

namespace snn::cuda {

/// A back end's handle of cuDNN, made on first use.
struct Libraries {
  std::shared_ptr<void> cudnn;
  const char* missing = nullptr;  ///< Why cuDNN, which was wanted, could not be used.
};

struct Stream {
  cudaStream_t handle = nullptr;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that one block can have.
  int cache_bytes = 0;   ///< Of the second level.
  Libraries* libraries = nullptr;
  bool is_hopper = false;  ///< Whether the kernels of cuda/hopper/ run here.
  bool has_tma = false;    ///< Whether the code is for compute capability 9.0 or later.
  int window_bytes = 0;    ///< The most that a launch can name for a cache policy.
};

/// The most static shared memory of a kernel that also has dynamic.
inline constexpr int static_shared_bytes = 5 * 1024;

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, where the context survives.
  throw DeviceError(std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
}

/// Lets a kernel have all the dynamic shared memory there is.
template <class Kernel>
void allow_shared(const Stream& stream, Kernel kernel, int static_bytes = static_shared_bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             stream.shared_bytes - static_bytes),
        "reserve shared memory");
}

/// Dynamic shared memory for a long kernel with few blocks: what it needs, or so much that no
/// multiprocessor can take more than its share. Beside other kernels, its blocks would otherwise
/// crowd onto the first multiprocessors to come free, which can double its time.
inline int shared_to_spread(const Stream& stream, int blocks, int needed) {
  const int share = ceil_div(blocks, stream.multiprocessors);
  return share <= 4 ? max(needed, stream.shared_bytes / (share + 1)) : needed;
}

// Programmatic dependent launch is not used. It saves about 0.3 µs a launch, and blocks that start
// early crowd onto the few multiprocessors that are free, which can double a scan's time.
template <int StaticBytes = static_shared_bytes, class... Parameters, class... Arguments>
void launch_shared(const Stream& stream, void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                   int shared_bytes, const Arguments&... arguments) {
  if (shared_bytes > 0) allow_shared(stream, kernel, StaticBytes);
  const dim3 grid = blocks;
  kernel<<<grid, threads, shared_bytes, stream.handle>>>(arguments...);
  check(cudaGetLastError(), "launch a kernel");
}

/// launch_shared() for a kernel that is the last to use some memory, which the cache then drops
/// first.
template <class... Parameters, class... Arguments>
void launch_evict_first(const Stream& stream, void* dead, std::size_t dead_bytes,
                        void (*kernel)(Parameters...), dim3 blocks, dim3 threads, int shared_bytes,
                        const Arguments&... arguments) {
  allow_shared(stream, kernel);
  const auto bytes = min<std::size_t>(dead_bytes, stream.window_bytes);
  cudaLaunchAttribute policy{.id = cudaLaunchAttributeAccessPolicyWindow};
  policy.val.accessPolicyWindow = {dead, bytes, 1, cudaAccessPropertyStreaming,
                                   cudaAccessPropertyStreaming};
  const cudaLaunchConfig_t config{blocks,        threads, static_cast<std::size_t>(shared_bytes),
                                  stream.handle, &policy, bytes > 0 ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

template <class Kernel, class... Arguments>
void launch(const Stream& stream, Kernel kernel, dim3 blocks, dim3 threads,
            const Arguments&... arguments) {
  launch_shared(stream, kernel, blocks, threads, 0, arguments...);
}

/// How many blocks of a kernel fill the GPU.
template <class Kernel>
int resident_blocks(const Stream& stream, Kernel kernel, int threads, int shared_bytes) {
  if (shared_bytes > 0) allow_shared(stream, kernel);
  int fit = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&fit, kernel, threads, shared_bytes),
        "size a kernel");
  return stream.multiprocessors * max(fit, 1);
}

/// CUDA's limit on the y and z of a grid. That on x is 2^31 - 1.
inline constexpr int max_grid_rows = 65535;

/// For a grid whose y grows with a layer's size. It is launched in slabs of rows, and the kernel's
/// first parameter is the number to add to blockIdx.y.
template <class Kernel, class... Arguments>
void launch_in_slabs(const Stream& stream, Kernel kernel, dim3 blocks, dim3 threads,
                     const Arguments&... arguments) {
  for (unsigned first = 0; first < blocks.y; first += max_grid_rows) {
    const dim3 slab(blocks.x, min<unsigned>(blocks.y - first, max_grid_rows), blocks.z);
    launch(stream, kernel, slab, threads, first, arguments...);
  }
}

/// For kernels that overlap others and have no use for the first-level cache. A multiprocessor runs
/// two kernels at once only if they agree on how to split its memory between cache and shared.
template <class Kernel>
void prefer_shared(Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout,
                             cudaSharedmemCarveoutMaxShared),
        "reserve shared memory");
}

template <class Kernel, class... Arguments>
void launch_overlapping(const Stream& stream, Kernel kernel, dim3 blocks, dim3 threads,
                        const Arguments&... arguments) {
  prefer_shared(kernel);
  launch(stream, kernel, blocks, threads, arguments...);
}

}  // namespace snn::cuda
