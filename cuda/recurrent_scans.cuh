// The kernel that takes a recurrent layer of cells forward through a circuit of tensor cores; see
// recurrent_steps.cuh.
#pragma once

#include "cuda/kernels.cuh"
#include "cuda/needs_bf16.cuh"
#include "cuda/recurrent_steps.cuh"

namespace snn::cuda::recurrent {

template <class Model, class Circuit>
__global__ void __launch_bounds__(Circuit::max_threads, 1)
    layer_forward(const __grid_constant__ ops::RecurrentForward op,
                  const __grid_constant__ typename Model::Constants c) {
  if constexpr (compiled) run_steps<Model, Circuit>(op, c);
}

}  // namespace snn::cuda::recurrent
