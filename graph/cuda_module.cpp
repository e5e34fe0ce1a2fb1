#include "graph/cuda_module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>
#include <string_view>

#include "graph/modules.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

// Neither library is ever unloaded: the CUDA runtime cleans up when the program exits.
template <class Function>
Function* from_driver(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

/// The first driver for each major version of CUDA runs all its minor versions.
std::string driver_for(int cuda_version) {
  const int major = cuda_version / 1000;
  if (major > 13) return fmt::format("a driver for CUDA {}", major);
  return fmt::format("driver {} or later", major == 13 ? 580 : 525);
}

}  // namespace

std::string cuda_version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string Driver::describe() const {
  return fmt::format("{}for CUDA up to {}", release.empty() ? "" : "release " + release + ", ",
                     cuda_version_text(cuda_version));
}

std::optional<Driver> find_driver() {
  auto* get_version = from_driver<int(int*)>("cuDriverGetVersion");
  Driver driver;
  if (get_version == nullptr || get_version(&driver.cuda_version) != 0) return {};
  constexpr std::string_view stem = "libcuda.so.";
  const std::string file = file_of(reinterpret_cast<void*>(get_version)).filename();
  if (file.starts_with(stem) && file.size() > stem.size() + 3)
    driver.release = file.substr(stem.size());
  return driver;
}

std::vector<std::string> list_gpus() {
  auto* start = from_driver<int(unsigned)>("cuInit");
  auto* get = from_driver<int(int*, int)>("cuDeviceGet");
  auto* get_name = from_driver<int(char*, int, int)>("cuDeviceGetName");
  auto* get_attribute = from_driver<int(int*, int, int)>("cuDeviceGetAttribute");
  std::vector<std::string> gpus;
  if (start == nullptr || get == nullptr || get_name == nullptr || get_attribute == nullptr ||
      start(0) != 0) {
    return gpus;
  }
  for (int gpu = 0; get(&gpu, static_cast<int>(gpus.size())) == 0;) {
    constexpr int major_attribute = 75;  // The minor number's is the next.
    std::array<char, 256> name{};
    int major = 0;
    int minor = 0;
    get_name(name.data(), name.size() - 1, gpu);
    get_attribute(&major, major_attribute, gpu);
    get_attribute(&minor, major_attribute + 1, gpu);
    gpus.push_back(fmt::format("{}, compute capability {}.{}", name.data(), major, minor));
  }
  return gpus;
}

const ModuleInfo& cuda_module() {
  return *static_cast<const ModuleInfo*>(load_module(
      {"cuda", "CUDA back end", "install the CUDA Toolkit, 12 or later, and build again"}));
}

std::shared_ptr<Backend> open_cuda(int index) {
  const std::optional<Driver> driver = find_driver();
  if (!driver) {
    throw DeviceError(
        "no NVIDIA driver found (libcuda.so.1 could not be loaded); install NVIDIA's driver or, in "
        "a container, start that with the GPU");
  }
  const ModuleInfo& module = cuda_module();
  if (driver->cuda_version / 1000 < module.cuda_version / 1000) {
    throw DeviceError(fmt::format(
        "the NVIDIA driver ({}) is too old for this build, which has CUDA {}; install {}{}",
        driver->describe(), cuda_version_text(module.cuda_version), driver_for(module.cuda_version),
        driver->cuda_version < 12000
            ? ""
            : fmt::format(", or build Ranvier with CUDA {}, which needs no root (docs/install.md)",
                          driver->cuda_version / 1000)));
  }
  return std::shared_ptr<Backend>(module.open(index));
}

}  // namespace snn
