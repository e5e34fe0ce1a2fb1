// How Ranvier's dialect spells the values of each enum, in the enum's order.
#pragma once

#include <array>
#include <string_view>

#include "core/setting_names.hpp"

namespace snn::yaml {

/// Raised only when a key changes its meaning; new keys need no new version. In version 1 a key
/// without effect is ignored, and from version 2 on it is refused.
inline constexpr int dialect_version = 2;

inline constexpr std::array<std::string_view, 2> binning_names{"floor", "round"};

inline constexpr std::array<std::string_view, 3> norm_names{"none", "mean", "fixed_mean"};
inline constexpr std::array<std::string_view, 2> confidence_names{"probability", "softmax"};
inline constexpr std::array<std::string_view, 2> statistic_names{"mean", "maximum"};
inline constexpr std::array<std::string_view, 2> reduction_names{"sum", "mean"};
inline constexpr std::array<std::string_view, 3> precision_names{"auto", "fp32", "mixed"};
inline constexpr std::array<std::string_view, 2> gradient_kernel_names{"recursive", "exact"};

}  // namespace snn::yaml
