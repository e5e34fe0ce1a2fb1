#include "datasets/tables/grouping.hpp"

#include <fmt/format.h>

#include "snn/error.hpp"

namespace snn {

void Grouping::check(TimeUnit unit) const {
  const bool is_decimal = decimal_ != '\0'
                              ? first_.find(decimal_) != std::string::npos
                              : unit == TimeUnit::s || (unit == TimeUnit::ms && !whole_);
  if (first_.empty() || is_decimal) return;
  throw InputError(fmt::format(
      "{}: the mark in the time \"{}\" may separate thousands or decimals\n"
      "  Write times without thousands separators{}.",
      place_, first_,
      unit == TimeUnit::automatic ? "; if they have none, set input.time_unit or pass --time-unit"
                                  : ", or all with decimals"));
}

}  // namespace snn
