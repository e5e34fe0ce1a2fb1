// The words for the enumerations of snn/exchange.hpp, in their order.
#pragma once

#include <array>
#include <string_view>

namespace snn {

inline constexpr std::array<std::string_view, 7> target_names{"slayer", "lava-dl", "netx", "nir",
                                                              "c",      "xylo",    "speck"};
inline constexpr std::array<std::string_view, 3> nir_unit_names{"s", "ms", "step"};
inline constexpr std::array<std::string_view, 2> integration_names{"euler", "exponential"};
inline constexpr std::array<std::string_view, 4> reset_names{"value", "subtract", "snntorch",
                                                             "delayed"};

}  // namespace snn
