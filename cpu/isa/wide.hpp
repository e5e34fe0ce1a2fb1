// The synapses of layers for which is_wide() holds, blocked for the caches.
#pragma once

#include "cpu/isa/isa.hpp"

namespace snn::cpu::SNN_ISA {

/// Each output is summed in the order of its taps and channels, whatever the number of rows.
void wide_forward(const ops::SynapseForward& op);
void wide_backward(const ops::SynapseBackward& op);
/// Writes gradient_parts() gradients to `sums`, one after the other.
void wide_gradient(const ops::SynapseGradient& op, float* sums);

}  // namespace snn::cpu::SNN_ISA
