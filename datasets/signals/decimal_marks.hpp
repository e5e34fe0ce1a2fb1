#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/signals/signal_table.hpp"
#include "snn/error.hpp"

namespace snn {

/// Finds out whether the points or commas in the numbers may separate thousands.
class DecimalMarks {
 public:
  void note(std::string_view cell, double value, std::size_t column, const SignalTable& table) {
    if (column >= columns_.size()) columns_.resize(column + 1);
    Evidence& seen = columns_[column];
    const std::size_t at = cell.find_first_of(".,");
    if (at == std::string_view::npos) {
      seen.has_hundreds = seen.has_hundreds || std::abs(value) >= 100;
      return;
    }
    if (first_.empty()) first_ = cell;
    if (first_.find(cell[at]) == std::string::npos) {
      throw InputError(
          fmt::format("{}: \"{}\" and the earlier \"{}\" have different decimal marks\n"
                      "  Use points or commas throughout, and no thousands separators.",
                      table.place(), cell, first_));
    }
    if (cell.size() != at + 4 || std::abs(value) < 1 || std::abs(value) >= 1000) {
      seen.is_decimal = true;
    } else if (seen.doubt.empty()) {
      seen.doubt = fmt::format("{}: the mark in \"{}\"", table.place(), cell);
    }
  }

  /// Beside 998, the number 1,002 is more likely a thousand than one.
  void check() const {
    for (const Evidence& seen : columns_) {
      if (seen.doubt.empty() || seen.is_decimal || !seen.has_hundreds) continue;
      throw InputError(seen.doubt +
                       " may separate thousands or decimals\n"
                       "  Write numbers without thousands separators, or all with decimals.");
    }
  }

 private:
  struct Evidence {
    std::string doubt;
    bool is_decimal = false;
    bool has_hundreds = false;
  };
  std::string first_;
  std::vector<Evidence> columns_;
};

}  // namespace snn
