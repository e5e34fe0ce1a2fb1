#include "core/ops.hpp"
#include "cuda/team.cuh"

namespace snn::cuda {

int compiled_architecture() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, run_tasks<ops::Advance>);
  if (status == cudaErrorUnsupportedPtxVersion) {
    cudaGetLastError();
    throw DeviceError(
        "this build has only PTX for this GPU, and the NVIDIA driver is too old to compile it; "
        "update the driver, or build on this machine");
  }
  check(status, "load Ranvier's kernels");
  return attributes.ptxVersion;
}

void run_portable(const Stream& stream, const ops::Portable& op) {
  if (run_shortcut(stream, op) || run_listed(stream, op, ops::PortableOps{}) ||
      run_loss(stream, op)) {
    return;
  }
  throw Error(std::string("core/ops.hpp does not list the operation ") + op.type->name());
}

}  // namespace snn::cuda
