// The units of sensors' readings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace snn {

/// One spelling of a common unit: "uV" for "[µVolt]", and "m/s2" for "m/s²". Empty for any other
/// text, which may be another spelling or no unit at all.
std::string known_unit(std::string_view text);

/// The first channel for which both lists have a common unit, and not the same one.
std::optional<std::size_t> other_unit(const std::vector<std::string>& a,
                                      const std::vector<std::string>& b);

/// Gives each channel of `units` that has none yet the unit of `more`, or else "none".
void add_units(std::vector<std::string>& units, const std::vector<std::string>& more);

}  // namespace snn
