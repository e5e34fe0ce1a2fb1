// Synapses on signals of numbers, as matrix products.
#pragma once

#include "cpu/isa/isa.hpp"
#include "cpu/onednn.hpp"

namespace snn::cpu::SNN_ISA {

/// [pixel, tap]: ConvDescriptor::source for every output pixel. Valid until the thread's next call.
const int* source_table(const ConvDescriptor& descriptor);

/// On the calling thread, by Eigen if `library` is null.
void multiply(const Gemm& gemm, const OneDnn* library);

void multiply_forward(const ops::SynapseForward& op);
/// Adds the gradient of rows [first, last) to `d_weights`, for the inputs [from, to) of a dense
/// layer or all those of a convolution.
void multiply_gradient(const ops::SynapseGradient& op, const int* sources, Index first, Index last,
                       int from, int to, float* d_weights);

}  // namespace snn::cpu::SNN_ISA
