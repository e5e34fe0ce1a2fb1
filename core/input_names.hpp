// How configs and command lines spell the enums of snn/input_spec.hpp, in each enum's order.
#pragma once

#include <array>
#include <string_view>

namespace snn {

inline constexpr std::array<std::string_view, 5> time_unit_names{"auto", "s", "ms", "us", "ns"};
inline constexpr std::array<std::string_view, 6> sensor_names{"auto",    "dvs128",    "davis",
                                                              "cochlea", "cochlea64", "dvs640"};
inline constexpr std::array<std::string_view, 3> start_names{"auto", "zero", "first_event"};

}  // namespace snn
