// Finding the NVIDIA driver and the CUDA module, neither of which the library links.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/backend.hpp"

namespace snn {

struct Driver {
  int cuda_version = 0;  ///< The newest that it supports, as in 12040.
  std::string release;   ///< Such as "580.82.07"; empty if that is not known.

  /// "release 580.82.07, for CUDA up to 13.0".
  [[nodiscard]] std::string describe() const;
};

std::optional<Driver> find_driver();
/// Each with its compute capability.
std::vector<std::string> list_gpus();

/// These throw DeviceError, with the cure.
const ModuleInfo& cuda_module();
std::shared_ptr<Backend> open_cuda(int index);

std::string cuda_version_text(int version);

}  // namespace snn
