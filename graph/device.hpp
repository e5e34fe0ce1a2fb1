#pragma once

#include <memory>

#include "core/backend.hpp"
#include "snn/device.hpp"

namespace snn {

const std::shared_ptr<Backend>& backend_of(const Device& device);

}  // namespace snn
