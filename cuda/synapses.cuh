// The entry points of the kernels for synapses. Each only enqueues work.
#pragma once

#include "cuda/kernels.cuh"

namespace snn::cuda {

/// These choose among the kernels below.
void synapse(const Stream& stream, const ops::SynapseForward& op);
void synapse(const Stream& stream, const ops::ListActiveInputs& op);
void synapse(const Stream& stream, const ops::DenseNeuronForward& op);
void synapse(const Stream& stream, const ops::SynapseBackward& op);
void synapse(const Stream& stream, const ops::PrepareGradient& op);
void synapse(const Stream& stream, const ops::SynapseGradient& op);
bool synapse_prepares(const Stream& stream, const ops::SynapseGradient& op);
bool synapse_reads_input(const Stream& stream, const ops::SynapseGradient& op);
bool synapse_takes_sums(const Stream& stream, const ops::SynapseForward& op);
std::size_t synapse_spread_bytes(const Stream& stream, const ops::SynapseForward& op);
std::size_t synapse_workspace(const Stream& stream, const ops::SynapseForward& op);
std::size_t synapse_workspace(const ops::SynapseBackward& op);
std::size_t synapse_workspace(const Stream& stream, const ops::SynapseGradient& op);

/// A dense layer on sparse spikes in one kernel with its neurons, if they are many.
namespace dense_scan {
bool fits(const Stream& stream, const ops::DenseNeuronForward& op);
std::size_t list_bytes(const Tensor& input);
void prepare(const Stream& stream, const ops::DenseNeuronForward& op);
void forward(const Stream& stream, const ops::DenseNeuronForward& op);
}  // namespace dense_scan

/// Wide and grouped convolutions in bf16. run() returns false if no library can do the work.
namespace wide {
bool suits(const ops::SynapseForward& op);
bool suits(const ops::SynapseBackward& op);
bool suits(const ops::SynapseGradient& op);
bool can_add(const ops::SynapseBackward& op);
bool run(const Stream& stream, const ops::SynapseForward& op);
bool run(const Stream& stream, const ops::SynapseBackward& op);
bool run(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseForward& op);
std::size_t workspace_bytes(const ops::SynapseBackward& op);
std::size_t workspace_bytes(const ops::SynapseGradient& op);
/// See Backend::reordered_bytes.
std::size_t reordered_bytes(const ConvDescriptor& descriptor, DType type);
void reorder(const Stream& stream, const ConvDescriptor& descriptor, const ops::Weights& weights);
}  // namespace wide

/// Convolutions and dense layers on spikes, in bf16, on the tensor cores of compute capability 9.0.
namespace hopper {
bool suits(const Stream& stream, const ops::SynapseForward& op);
bool suits(const Stream& stream, const ops::SynapseGradient& op);
void forward(const Stream& stream, const ops::SynapseForward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseForward& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);

/// Large dense layers on few spikes.
namespace sparse {
bool fits(const Stream& stream, const ops::SynapseForward& op);
bool fits(const Stream& stream, const ops::SynapseGradient& op);
void forward(const Stream& stream, const ops::SynapseForward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const ops::SynapseForward& op);
std::size_t workspace_bytes(const ops::SynapseGradient& op);
}  // namespace sparse
}  // namespace hopper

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

/// Dense layers on spikes, in bf16, on tensor cores.
namespace spike_products {
/// The most inputs for which forward() suits any number of rows.
inline constexpr int short_row = 4096;
bool suits(const ops::SynapseForward& op);
bool suits(const ops::SynapseGradient& op);
void forward(const Stream& stream, const ops::SynapseForward& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);
}  // namespace spike_products

/// The weights' gradient of a dense layer on sparse spikes and many rows, in bf16.
namespace listed_rows {
bool fits(const Stream& stream, const ops::SynapseGradient& op);
void prepare(const Stream& stream, const ops::SynapseGradient& op);
void gradient(const Stream& stream, const ops::SynapseGradient& op);
std::size_t workspace_bytes(const Stream& stream, const ops::SynapseGradient& op);
}  // namespace listed_rows

/// See SynapseScans and core/ops/fused_synapses.hpp.
namespace synapse_scans {
bool suits(const ConvDescriptor& descriptor, const ops::NeuronForward& neurons);
/// Of a patch: 1, 2 or an odd number.
inline int patch_words(const ConvDescriptor& descriptor) {
  const int words = ceil_div(descriptor.fan_in(), +word_bits);
  return words <= 2 ? words : words | 1;
}
std::size_t patch_bytes(const ops::FusedSynapses& synapses);
int gradient_parts(const Stream& stream, const ConvDescriptor& descriptor, int batch);
bool takes_pooled_neurons(const Stream& stream, const PooledLayer& layer);
void write_patches(const Stream& stream, const ops::FusedSynapses& synapses, const Tensor& cleared);
/// Writes [row of the input, output pixel, word].
void write_patch_rows(const Stream& stream, const ConvDescriptor& descriptor, const Tensor& input,
                      void* to);
void forward(const Stream& stream, const ops::FusedSynapseForward& op);
void backward(const Stream& stream, const ops::FusedSynapseBackward& op);
}  // namespace synapse_scans

/// Large dense layers in bf16.
namespace blas {
enum class Transposed : std::uint8_t { neither, left, right };
/// c = factor * a * b, or c += that, where a tensor is a matrix of its rows.
struct MatrixProduct {
  Tensor a, b, c;
  Transposed transposed;
  float factor;
  bool adds;
};
void multiply(const Stream& stream, const MatrixProduct& product, void* workspace,
              std::size_t workspace_bytes);
bool suits(const ConvDescriptor& descriptor, const Tensor& input, DType arithmetic);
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
/// Row r of `sums` adds up, in order, the rows of `terms` whose bits are set in row r of `choices`.
struct RowSums {
  template <class Data>
  struct Matrix {
    Data* data;
    DType type;
    int pitch;
  };

  Tensor choices;
  Matrix<const void> terms;
  Matrix<void> sums;
  int columns;
};
void sum_rows(const Stream& stream, const RowSums& job);
/// What forward_cached() may need, or 0.
std::size_t workspace_bytes(const ops::SynapseForward& op);
/// Returns false where it would not be faster than forward().
bool forward_cached(const Stream& stream, const ops::SynapseForward& op);
/// Whether prepare() may have work to do, for any number of rows.
bool prepares(const ops::SynapseGradient& op);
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
/// Without it, a long sum only takes longer.
std::size_t workspace_bytes(const ops::SynapseBackward& op);
}  // namespace products

}  // namespace snn::cuda
