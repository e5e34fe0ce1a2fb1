// The units of sensors' readings.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "snn/input_spec.hpp"

namespace snn {

/// One spelling of a common unit: "uV" for "[µVolt]", and "m/s2" for "m/s²". Empty for any other
/// text, which may be another spelling or no unit at all.
std::string known_unit(std::string_view text);

/// That of the last brackets in a heading, such as "load (kW)".
std::string unit_in(std::string_view heading);

/// A column that has two different common units.
struct UnitConflict {
  std::string column;  ///< Its heading, or its number from 1.
  std::string first, second;
};

/// Among the channels, and the forecast's columns if both have the same.
std::optional<UnitConflict> find_conflict(const SignalSpec& a, const SignalSpec& b);

/// The input's signal as a file states it, with its SignalReader::columns() and units().
SignalSpec as_stated(const InputSpec& input, const std::vector<std::string>& columns,
                     const std::vector<std::string>& units);

/// Gives each column that has no unit yet that of `more`.
void add_units(SignalSpec& signal, const SignalSpec& more);
/// The same, but a list of units that `signal` has stays as it is.
void fill_units(SignalSpec& signal, const SignalSpec& from);

}  // namespace snn
