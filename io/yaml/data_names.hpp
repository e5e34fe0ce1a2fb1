// How `data:` spells the values of each enum, in the enum's order.
#pragma once

#include <array>
#include <string_view>

namespace snn::yaml {

inline constexpr std::array<std::string_view, 2> generator_names{"moving_digits", "random"};

}  // namespace snn::yaml
