// The units of sensors' readings.
#pragma once

#include <string>
#include <string_view>

namespace snn {

/// One spelling of a common unit: "uV" for "[µVolt]", and "m/s2" for "m/s²". Empty for any other
/// text, which may be another spelling or no unit at all.
std::string known_unit(std::string_view text);

}  // namespace snn
