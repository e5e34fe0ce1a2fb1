// What a cell of a sensor's table says.
#pragma once

#include <optional>
#include <string_view>

namespace snn {

/// Whether the cell is empty, or is a word such as NaN or #N/A.
bool is_missing_cell(std::string_view cell);
/// A number, or true or false.
std::optional<double> parse_reading(std::string_view cell);
/// The seconds of "2024-03-01 12:00:00.25+01:00" since 1970, or of "12:00:00.25" since midnight.
std::optional<double> parse_clock(std::string_view cell);
/// Whether it may stand in a row of units, as "m/s^2" and "[ms]" do.
bool is_unit_cell(std::string_view cell);

}  // namespace snn
