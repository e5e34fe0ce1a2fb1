#pragma once

#include <string>
#include <string_view>

#include "snn/input_spec.hpp"

namespace snn {

/// Finds out whether the mark in times such as 1.200 and 1,200 may separate thousands.
class Grouping {
 public:
  /// `place` is only called for the first such time.
  template <class Place>
  void note(std::string_view cell, const Place& place) {
    const std::size_t mark = cell.find_first_of(".,");
    if (mark == std::string_view::npos) {
      whole_ = true;
    } else if (mark == 0 || mark > 3 || cell.size() != mark + 4 || cell[0] == '0') {
      decimal_ = cell[mark];
    } else if (first_.empty()) {
      first_ = cell;
      place_ = place();
    }
  }

  /// Throws InputError unless another time shows the mark to be decimal, or the unit makes it
  /// likely.
  void check(TimeUnit unit) const;

 private:
  std::string first_;
  std::string place_;
  bool whole_ = false;
  char decimal_ = '\0';  ///< The mark of a time in which it cannot separate thousands.
};

}  // namespace snn
