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
  std::span<const PortableKernel> portable;
  const std::span<const PortableKernel>* losses;
};

/// A weight gradient is summed in this many parts of the rows, whatever the number of threads, so
/// that its rounding is always the same. That of a large dense layer is shared out by inputs.
SNN_INLINE int gradient_parts(const ConvDescriptor& descriptor) {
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
