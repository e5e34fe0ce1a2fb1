// Quantities and classes as Ranvier's messages write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace snn {

/// "850 ms", "12.3 s", "4m05s" or "2h03m".
std::string format_duration(double seconds);
/// "1,183,744".
std::string format_count(std::int64_t count);
/// "1 epoch" or "1,000 epochs".
std::string format_count(std::int64_t count, std::string_view noun);
/// "3", or "3 (wave)" if the class has a name other than its number. "none" for no_prediction.
std::string format_class(int label, const std::vector<std::string>& classes);

}  // namespace snn
