// How configs spell the types of a loss, an optimizer, a schedule and a data source, in the order
// of each enum.
#pragma once

#include <array>
#include <string_view>

namespace snn {

inline constexpr std::array<std::string_view, 4> optimizer_names{"sgd", "adam", "adamw", "nadam"};
inline constexpr std::array<std::string_view, 3> schedule_names{"constant", "step", "cosine"};
inline constexpr std::array<std::string_view, 3> generator_names{"moving_digits", "random",
                                                                 "timing"};
inline constexpr std::array<std::string_view, 3> encoding_names{"camera", "rate", "latency"};

}  // namespace snn
