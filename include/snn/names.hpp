#pragma once

#include <span>
#include <string_view>

namespace snn {

/// How configs and command lines spell the values of an enum, in its order. For TimeUnit, Sensor,
/// Start, Target, NirUnit, Integration and Reset.
template <class Enum>
std::span<const std::string_view> value_names();

}  // namespace snn
