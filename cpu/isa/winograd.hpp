// The input's gradient of 3 x 3 convolutions, with fewer multiplications.
#pragma once

#include "cpu/isa/isa.hpp"

namespace snn::cpu::SNN_ISA {

/// Whether winograd_backward() can take a convolution, and is faster than going tap by tap.
bool suits_winograd(const ConvDescriptor& w, Index rows);
void winograd_backward(const ops::SynapseBackward& op);

}  // namespace snn::cpu::SNN_ISA
