// Choosing a device, and loading the CUDA module.
#include "sim/device.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>

#include "cpu/backend.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

namespace fs = std::filesystem;

/// The folder of the program or shared library that this code was linked into.
fs::path own_folder() {
  Dl_info info{};
  const bool named = dladdr(reinterpret_cast<void*>(&own_folder), &info) != 0;
  // For a program, dladdr gives the name it was started by, which need not be a path.
  const bool library =
      named && std::string_view(info.dli_fname).find(".so") != std::string_view::npos;
  std::error_code ignored;
  return fs::weakly_canonical(library ? info.dli_fname : "/proc/self/exe", ignored).parent_path();
}

fs::path find_module() {
  const fs::path folder = own_folder();
  for (const fs::path& place : {folder, folder.parent_path() / "lib"}) {
    std::error_code ignored;
    if (fs::exists(place / "libsnn_cuda.so", ignored)) return place / "libsnn_cuda.so";
  }
  throw DeviceError(fmt::format(
      "this build has no CUDA back end (no libsnn_cuda.so in {}); install the CUDA Toolkit, 12 or "
      "later, and build again",
      (folder.parent_path() / "lib").string()));
}

std::shared_ptr<Backend> open_cuda(int index) {
  // Neither library is ever unloaded: the CUDA runtime cleans up when the program exits.
  if (dlopen("libcuda.so.1", RTLD_NOW) == nullptr) {
    throw DeviceError("no NVIDIA driver found (libcuda.so.1 could not be loaded)");
  }
  void* module = dlopen(find_module().c_str(), RTLD_NOW);
  void* entry = module != nullptr ? dlsym(module, "snn_cuda_open") : nullptr;
  if (entry == nullptr)
    throw DeviceError(fmt::format("the CUDA module did not load: {}", dlerror()));
  return std::shared_ptr<Backend>(reinterpret_cast<OpenBackend>(entry)(index, SNN_VERSION));
}

int cuda_index(std::string_view request) {
  if (request == "cuda") return 0;
  if (request.starts_with("cuda:")) {
    int index = -1;
    const char* end = request.data() + request.size();
    if (std::from_chars(request.data() + 5, end, index).ptr == end && index >= 0) return index;
  }
  throw InputError(
      fmt::format("unknown device \"{}\".\n  Give auto, cpu, cuda or cuda:N.", request));
}

}  // namespace

Device::Device(std::string_view request) {
  try {
    if (request != "cpu") {
      const int index = request == "auto" ? 0 : cuda_index(request);
      backend_ = open_cuda(index);
      index_ = index;
    }
  } catch (const DeviceError& error) {
    if (request != "auto") {
      throw DeviceError(fmt::format("--device {}: {}\n  Mend that, or run with --device cpu.",
                                    request, error.what()));
    }
    fallback_reason_ = error.what();
  }
  if (!is_gpu()) backend_ = cpu::open();
}

std::string Device::name() const { return backend_->name(); }

void Device::wait_for(void* stream) const { backend_->wait_for(stream); }

void Device::hand_to(void* stream) const { backend_->hand_to(stream); }

const std::shared_ptr<Backend>& backend_of(const Device& device) { return device.backend_; }

}  // namespace snn
