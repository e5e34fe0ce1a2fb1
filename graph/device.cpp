#include "graph/device.hpp"

#include <fmt/format.h>

#include <charconv>

#include "cpu/backend.hpp"
#include "graph/cuda_module.hpp"
#include "snn/error.hpp"

namespace snn {
namespace {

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
      throw DeviceError(fmt::format("device {}: {}\n  Mend that, or choose the device cpu.",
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
