#pragma once

#include <string>
#include <vector>

#include "snn/config.hpp"

namespace snn::app {

/// A sentence for each setting that is valid, but has no effect or not the one it seems to have.
std::vector<std::string> idle_settings(const Config& config);

}  // namespace snn::app
