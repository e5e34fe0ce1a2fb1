// The entry points of the CUDA kernels, except those of synapses.cuh. Each only enqueues work.
#pragma once

#include <cstddef>
#include <memory>

#include "core/backend.hpp"
#include "cuda/launch.cuh"

namespace snn::cuda {

/// See Backend::connect. `stream` must always be the one that the back end is enqueuing on.
std::unique_ptr<Collective> connect_nccl(Backend& backend, const Stream& stream, Group& group);

/// The architecture that the running kernels were compiled for, as in 90. Throws DeviceError if
/// none of the module's code suits the GPU.
int compiled_architecture();

void run_portable(const Stream& stream, const ops::Portable& op);
/// Returns false unless there is a faster kernel for this case of the operation.
bool run_shortcut(const Stream& stream, const ops::Portable& op);
/// The same for the operations of one file.
bool run_batch_norm(const Stream& stream, const ops::Portable& erased);
bool run_binning(const Stream& stream, const ops::Portable& erased);
bool run_max_pool(const Stream& stream, const ops::Portable& erased);
bool run_attention(const Stream& stream, const ops::Portable& erased);
/// Returns false unless the operation is a loss.
bool run_loss(const Stream& stream, const ops::Portable& op);
/// Copies the features of `from` that start at `first` into a 16-bit tensor. Spikes become 1, in
/// bf16.
void convert(const Stream& stream, const Tensor& from, int first, const Tensor& to);
/// In a graph it starts sooner than a memset would.
void clear(const Stream& stream, uint4* data, Index count);
void gather(const Stream& stream, const ops::Gather& op);
void neuron_forward(const Stream& stream, const ops::NeuronForward& op);
void neuron_forward(const Stream& stream, const ops::PooledNeuronForward& op);
void neuron_backward(const Stream& stream, const ops::NeuronBackward& op);
/// The same for layers that are too small to fill the GPU. They return false for other layers.
bool suits_relay(const Stream& stream, const ops::NeuronForward& op);
bool forward_by_relay(const Stream& stream, const ops::NeuronForward& op);
bool backward_by_chunks(const Stream& stream, const ops::NeuronBackward& op);
/// The same for the usual neurons in mixed precision.
bool forward_in_halves(const Stream& stream, const ops::NeuronForward& op);
bool forward_in_halves(const Stream& stream, const ops::PooledNeuronForward& op);
bool backward_in_halves(const Stream& stream, const ops::NeuronBackward& op);

void cell_forward(const Stream& stream, const ops::CellForward& op);
void cell_backward(const Stream& stream, const ops::CellBackward& op);
/// The same for layers that are too small to fill the GPU. It returns false for other layers.
bool backward_by_stretches(const Stream& stream, const ops::CellBackward& op);
/// Whether that kernel takes such a layer of a built-in model, if its gradient is stored.
bool suits_stretches(const Stream& stream, const ops::NeuronKernel& cells, const Tensor& currents);

/// See core/ops/fused_cells.hpp.
namespace fused {
bool has_model(const ops::NeuronKernel& kernel);
void forward(const Stream& stream, const ops::FusedScanForward& given);
void backward(const Stream& stream, const ops::FusedScanBackward& op);
}  // namespace fused

/// Whole recurrent layers; see Recurrence.
namespace recurrent {
bool fits(const Stream& stream, const RecurrentLayer& layer);
bool takes_fused_backward(const Stream& stream, const RecurrentLayer& layer);
bool is_slower_than_product(const RecurrentLayer& layer, float density);
std::size_t workspace_bytes(const Tensor& spikes);
void run(const Stream& stream, const ops::RecurrentForward& op);
void run(const Stream& stream, const ops::RecurrentBackward& op);
void run(const Stream& stream, const ops::RecurrentResponsesForward& op);
void run(const Stream& stream, const ops::RecurrentResponsesBackward& op);

// Those choose among these.
inline constexpr int max_by_events = 1024;  ///< Neurons.
inline constexpr int max_small = 128;
bool by_tensor_cores(const Stream& stream, int neurons, DType weights);
void forward_by_events(const Stream& stream, const ops::RecurrentForward& op);
void forward_small(const Stream& stream, const ops::RecurrentForward& op);
void backward_small(const Stream& stream, const ops::RecurrentBackward& op);
bool plain_pays(const Stream& stream, const RecurrentLayer& layer);
std::size_t plain_workspace_bytes(const Tensor& spikes);
void forward_plain(const Stream& stream, const ops::RecurrentForward& op);
void backward_plain(const Stream& stream, const ops::RecurrentBackward& op);
}  // namespace recurrent

}  // namespace snn::cuda
