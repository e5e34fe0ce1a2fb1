// The CUDA kernels' entry points. Each only enqueues work on the stream.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <string>

#include "core/backend.hpp"
#include "snn/error.hpp"

namespace snn::cuda {

/// A back end's handles of NVIDIA's libraries, each made on first use.
struct Libraries {
  std::shared_ptr<void> blas;
  std::shared_ptr<void> cudnn;
  const char* missing = nullptr;  ///< Why cuDNN, which was wanted, could not be used.
};

struct Stream {
  cudaStream_t handle = nullptr;
  int multiprocessors = 0;
  int shared_bytes = 0;  ///< The most that one block can have.
  int cache_bytes = 0;   ///< Of the second level.
  Libraries* libraries = nullptr;
};

/// See Backend::connect. `stream` must always be the one that the back end is enqueuing on.
std::unique_ptr<Collective> connect_nccl(Backend& backend, const Stream& stream, Group& group);

/// The most static shared memory of a kernel that also has dynamic.
inline constexpr int static_shared_bytes = 5 * 1024;

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, where the context survives.
  throw DeviceError(std::string("CUDA failed to ") + action + ": " + cudaGetErrorString(status));
}

/// Lets a kernel have all the dynamic shared memory there is.
template <class Kernel>
void allow_shared(const Stream& stream, Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             stream.shared_bytes - static_shared_bytes),
        "reserve shared memory");
}

template <class... Parameters, class... Arguments>
void launch_shared(const Stream& stream, void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                   int shared_bytes, const Arguments&... arguments) {
  if (shared_bytes > 0) allow_shared(stream, kernel);
  kernel<<<blocks, threads, shared_bytes, stream.handle>>>(arguments...);
  check(cudaGetLastError(), "launch a kernel");
}

template <class Kernel, class... Arguments>
void launch(const Stream& stream, Kernel kernel, dim3 blocks, dim3 threads,
            const Arguments&... arguments) {
  launch_shared(stream, kernel, blocks, threads, 0, arguments...);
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

/// The architecture that the running kernels were compiled for, as in 90. Throws DeviceError if
/// none of the module's code suits the GPU.
int compiled_architecture();

void run_portable(const Stream& stream, const ops::Portable& op);
/// Returns false unless there is a faster kernel for this case of the operation.
bool run_shortcut(const Stream& stream, const ops::Portable& op);
/// The same for the operations of one file.
bool run_batch_norm(const Stream& stream, const ops::Portable& erased);
bool run_max_pool(const Stream& stream, const ops::Portable& erased);
bool run_attention(const Stream& stream, const ops::Portable& erased);
/// Returns false unless the operation is a loss.
bool run_loss(const Stream& stream, const ops::Portable& op);
/// Copies the features of `from` that start at `first` into a 16-bit tensor. Spikes become 1, in
/// bf16.
void convert(const Stream& stream, const Tensor& from, int first, const Tensor& to);
void gather(const Stream& stream, const ops::Gather& op);
void neuron_forward(const Stream& stream, const ops::NeuronForward& op);
void neuron_backward(const Stream& stream, const ops::NeuronBackward& op);

void cell_forward(const Stream& stream, const ops::CellForward& op);
void cell_backward(const Stream& stream, const ops::CellBackward& op);

/// See core/ops/fused_cells.hpp.
namespace fused {
bool has_model(const ops::NeuronKernel& kernel);
void forward(const Stream& stream, const ops::FusedScanForward& op);
void backward(const Stream& stream, const ops::FusedScanBackward& op);
}  // namespace fused

/// Whole recurrent layers: on tensor cores in bf16, or forward and event-driven in any type.
namespace recurrent {
inline constexpr int max_by_events = 1024;  ///< Neurons.
inline constexpr int max_small = 128;
void forward_small(const Stream& stream, const ops::RecurrentForward& op);
void backward_small(const Stream& stream, const ops::RecurrentBackward& op);
bool fits(const Stream& stream, int neurons);
void forward_by_events(const Stream& stream, const ops::RecurrentForward& op);
std::size_t workspace_bytes(const Tensor& spikes);
void forward(const Stream& stream, const ops::RecurrentForward& op);
void backward(const Stream& stream, const ops::RecurrentBackward& op);
}  // namespace recurrent

/// These choose among the kernels below.
void synapse(const Stream& stream, const ops::SynapseForward& op);
void synapse(const Stream& stream, const ops::SynapseBackward& op);
void synapse(const Stream& stream, const ops::PrepareGradient& op);
void synapse(const Stream& stream, const ops::SynapseGradient& op);
bool synapse_prepares(const ops::SynapseGradient& op);
std::size_t synapse_workspace(const ops::SynapseForward& op);
std::size_t synapse_workspace(const ops::SynapseBackward& op);
std::size_t synapse_workspace(const Stream& stream, const ops::SynapseGradient& op);

/// Wide and grouped convolutions in bf16. run() returns false if no library can do the work.
namespace wide {
bool suits(const ops::SynapseForward& op);
bool suits(const ops::SynapseBackward& op);
bool suits(const ops::SynapseGradient& op);
bool run(const Stream& stream, const ops::SynapseForward& op);
bool run(const Stream& stream, const ops::SynapseBackward& op);
bool run(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseForward& op);
std::size_t workspace_bytes(const ops::SynapseBackward& op);
std::size_t workspace_bytes(const ops::SynapseGradient& op);
}  // namespace wide

/// Convolutions in bf16. They return false, or 0, for other work and for what is too large for
/// shared memory or for a grid.
namespace conv {
bool forward(const Stream& stream, const ops::SynapseForward& op);
bool backward(const Stream& stream, const ops::SynapseBackward& op);
bool gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);
}  // namespace conv

/// Dense layers of up to 32 outputs, on spikes, in bf16.
namespace narrow {
bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic);
void forward(const Stream& stream, const ops::SynapseForward& op);
/// For any type of input.
void backward(const Stream& stream, const ops::SynapseBackward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);
}  // namespace narrow

/// Large dense layers in bf16.
namespace blas {
enum class Transposed : std::uint8_t { neither, left, right };
/// c = factor * a * b, where a tensor is a matrix of its rows.
struct MatrixProduct {
  Tensor a, b, c;
  Transposed transposed;
  float factor;
};
void multiply(const Stream& stream, const MatrixProduct& product, void* workspace,
              std::size_t workspace_bytes);
bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic);
/// For its many rows.
bool has_few_weights(const ops::SynapseGradient& op);
void prepare(const Stream& stream, const ops::SynapseGradient& op);
/// Loads the library, which can take seconds.
bool available();
void forward(const Stream& stream, const ops::SynapseForward& op);
void backward(const Stream& stream, const ops::SynapseBackward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseForward& op);
std::size_t workspace_bytes(const ops::SynapseBackward& op);
std::size_t workspace_bytes(const ops::SynapseGradient& op);
}  // namespace blas

/// Synapses whose work is in proportion to the spikes.
namespace events {
/// Returns false where it would not be faster than forward().
bool forward_cached(const Stream& stream, const ops::SynapseForward& op);
void prepare(const Stream& stream, const ops::SynapseGradient& op);
void forward(const Stream& stream, const ops::SynapseForward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseGradient& op);
}  // namespace events

/// Any synapse, as a tiled matrix product: on tensor cores for bf16, else in fp32.
namespace products {
void forward(const Stream& stream, const ops::SynapseForward& op);
void backward(const Stream& stream, const ops::SynapseBackward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);
}  // namespace products

}  // namespace snn::cuda
