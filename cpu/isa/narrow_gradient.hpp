// The weights' gradient of convolutions of spikes for which is_wide() does not hold.
#pragma once

#include "cpu/isa/isa.hpp"

namespace snn::cpu::SNN_ISA {

/// Whether gradient_by_channel() can take a convolution with so many spikes in so many rows, and is
/// faster than going spike by spike.
bool suits_gradient_by_channel(const ConvDescriptor& w, Index spikes, Index rows);
/// Writes gradient_parts() gradients to `sums`, one after the other.
void gradient_by_channel(const ops::SynapseGradient& op, float* sums);

}  // namespace snn::cpu::SNN_ISA
