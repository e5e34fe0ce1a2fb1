// What the numbers of a table show, where it does not say. Neither guesses between two readings.
#pragma once

#include <string>
#include <vector>

#include "datasets/tables/number_table.hpp"

namespace snn {

/// The usual orders of columns that the values fit, as letters such as "xypt".
std::vector<std::string> possible_orders(const std::vector<Column>& columns);

/// Automatic if it is ambiguous.
TimeUnit evident_unit(const Column& times);

}  // namespace snn
