// The CPU kernels. The files of cpu/isa are compiled once for each instruction set, each time in
// a namespace of its own, and reached through this table.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "core/ops/cells.hpp"
#include "core/ops/portable.hpp"

namespace snn::cpu {

struct PortableKernel {
  const std::type_info* type;
  void (*run)(const void* op);
};

struct Kernels {
  std::string_view name;
  void (*synapse_forward)(const ops::SynapseForward&);
  void (*synapse_backward)(const ops::SynapseBackward&);
  void (*synapse_gradient)(const ops::SynapseGradient&);
  void (*gather)(const ops::Gather&);
  void (*neuron_forward)(const ops::NeuronForward&);
  void (*neuron_backward)(const ops::NeuronBackward&);
  void (*cell_forward)(const ops::CellForward&);
  void (*cell_backward)(const ops::CellBackward&);
  void (*recurrent_forward)(const ops::RecurrentForward&);
  void (*recurrent_backward)(const ops::RecurrentBackward&);
  void (*recurrent_responses_forward)(const ops::RecurrentResponsesForward&);
  void (*recurrent_responses_backward)(const ops::RecurrentResponsesBackward&);
  std::span<const PortableKernel> portable;
  const std::span<const PortableKernel>* losses;
  const std::span<const PortableKernel>* shortcuts;  ///< These replace some of `portable`.
};

/// The largest recurrent layer that a thread takes through all the steps of one sample. It reads
/// the weights at every step, so they must stay in its cache.
inline constexpr int max_recurrent_neurons = 256;

inline constexpr int wide_channels = 48;

/// Whether a convolution takes the kernels of cpu/isa/wide.cpp. Narrower ones, and dense layers,
/// are often very sparse, and faster spike by spike.
SNN_INLINE bool is_wide(const ConvDescriptor& w) {
  return !w.dense() && min(w.in_channels, w.out_channels) >= wide_channels;
}

/// A weight gradient is summed in this many parts of the rows, whatever the number of threads, so
/// that its rounding is always the same. That of a large dense layer is shared out by inputs.
SNN_INLINE int gradient_parts(const ConvDescriptor& descriptor) {
  if (is_wide(descriptor))
    return static_cast<int>(clamped<Index>((1 << 21) / descriptor.weights(), 1, 16));
  return descriptor.dense() && descriptor.weights() > 65536 ? 1 : 16;
}

namespace baseline {
extern const Kernels kernels;
}
namespace avx2 {
extern const Kernels kernels;
}
namespace avx512 {
extern const Kernels kernels;
}

}  // namespace snn::cpu
