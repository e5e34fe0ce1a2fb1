// The page that sums up a training run.
#pragma once

#include <string_view>

namespace snn::viz {

inline constexpr std::string_view report_kind = "report";

}  // namespace snn::viz
