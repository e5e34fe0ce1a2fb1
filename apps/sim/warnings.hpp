#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "common/inputs.hpp"

namespace snn::app {

/// Collects reasons to doubt predictions, and gives each kind one line for all inputs together.
class Warnings {
 public:
  /// `played` is the model's input, with the number of steps that are played.
  explicit Warnings(InputSpec played) : played_(std::move(played)) {}

  /// Once it has been played.
  void check_input(const Input& input);
  void check_output(const Input& input, std::span<const double> counts);
  void print() const;

 private:
  /// The inputs that a warning applies to.
  struct SomeFiles {
    std::string first;
    std::int64_t count = 0;

    void add(const std::string& name) {
      if (count++ == 0) first = name;
    }
  };

  InputSpec played_;
  SomeFiles cropped_;
  SomeFiles early_;
  SomeFiles empty_;
  SomeFiles cut_short_;
  SomeFiles long_arrays_;
  SomeFiles unanswered_;
  std::int64_t outside_events_ = 0;
  std::int64_t late_events_ = 0;  ///< Of the inputs that are cut short, as is the next.
  std::int64_t all_events_ = 0;
};

}  // namespace snn::app
