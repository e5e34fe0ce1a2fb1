// For kernels that only mixed precision launches, whose bodies are empty on GPUs without bf16.
#pragma once

namespace snn::cuda {

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#pragma nv_diag_suppress 177  // What the empty kernels leave unused.
inline constexpr bool compiled = false;
#else
inline constexpr bool compiled = true;
#endif

}  // namespace snn::cuda
