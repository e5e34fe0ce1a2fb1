// How `data:` spells the values of each enum, in the enum's order.
#pragma once

#include <array>
#include <string_view>

namespace snn::yaml {

inline constexpr std::array<std::string_view, 3> generator_names{"moving_digits", "random",
                                                                 "timing"};
inline constexpr std::array<std::string_view, 3> encoding_names{"camera", "rate", "latency"};

}  // namespace snn::yaml
