// What --version says of the build, the driver and the GPUs.
#include <fmt/format.h>

#include "graph/cuda_module.hpp"
#include "snn/device.hpp"
#include "snn/error.hpp"
#include "snn/version.hpp"
#include "train/distributed/ranks.hpp"

namespace snn {
namespace {

std::string describe_module() {
  try {
    const ModuleInfo& module = cuda_module();
    return fmt::format("{}, with {}", cuda_version_text(module.cuda_version), module.code);
  } catch (const DeviceError& error) {
    return error.what();
  }
}

std::string describe_mpi() {
  try {
    return mpi_module().library;
  } catch (const DeviceError& error) {
    return error.what();
  }
}

}  // namespace

std::string describe_installation() {
  const std::optional<Driver> driver = find_driver();
  std::string text =
      fmt::format("Build:    {}\nMPI:      {}\nCUDA:     {}\nDriver:   {}\n", SNN_BUILD,
                  describe_mpi(), describe_module(), driver ? driver->describe() : "none");
  const std::vector<std::string> gpus = list_gpus();
  if (gpus.empty()) text += "GPU:      none\n";
  for (std::size_t i = 0; i < gpus.size(); ++i) text += fmt::format("GPU {}:    {}\n", i, gpus[i]);
  const Device device;
  text += fmt::format("Back end: {}", device.name());
  return device.is_gpu() ? text : fmt::format("{}\n          {}", text, device.fallback_reason());
}

}  // namespace snn
