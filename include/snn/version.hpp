#pragma once

#include <string>
#include <string_view>

namespace snn {

/// Such as "0.1.0".
std::string_view version();

/// Lines for people on the build, the driver, the GPUs, and the back end that "auto" chooses.
std::string describe_installation();

}  // namespace snn
