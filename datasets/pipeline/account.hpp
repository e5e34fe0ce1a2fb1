#pragma once

#include <string>
#include <vector>

#include "datasets/pipeline/cut.hpp"

namespace snn {

/// The first of some files, and how many there are.
struct SomeFiles {
  std::string first;
  std::int64_t count = 0;

  void add(const std::string& name, std::int64_t files = 1) {
    if (count == 0) first = name;
    count += files;
  }
  /// "a.bs2", or "a.bs2 and 3 more".
  [[nodiscard]] std::string describe() const;
};

/// Why the events at `times` miss a network that reads the times of `window`, and what to do about
/// it. `times` is empty if preprocessing has dropped them all.
std::string explain_miss(const TimeRange& times, const TimeRange& window);
/// Refuses recordings that have events, none of which reach the network.
[[noreturn]] void refuse_miss(const std::string& names, const std::string& explanation);

/// Counts the events of inputs, or of targets, that are lost on the way to the network.
class Account {
 public:
  /// Both throw InputError if the recording's unit of time is ambiguous.
  void add(const std::string& file, const Cuts& cuts, const InputSpec& input);
  /// A sample from load_sample() or make_sample().
  void add(const Sample& sample, const InputSpec& input);
  Account& operator+=(const Account& other);

  [[nodiscard]] const EventCounts& events() const { return tally_.events; }
  /// Throws InputError if a recording is lost, or so much of all that the config must be wrong.
  void report(const Destination& to, const InputSpec& input,
              std::vector<std::string>& warnings) const;

 private:
  void add_unit(const std::string& name, const UnitEvidence& unit, const InputSpec& input);
  void add_clips(const std::string& file, const Cuts& cuts, const InputSpec& input);
  void add_miss(const std::string& name, const std::string& explanation);

  Tally tally_;
  SomeFiles cropped_;
  SomeFiles remarks_;  ///< The readers' own warnings.
  SomeFiles silent_;   ///< Recordings and clips in which nothing happens.
  SomeFiles missed_;   ///< Those that have events, none of which reach the network.
  std::string first_miss_;
  SomeFiles unitless_;  ///< Recordings whose unit of time was assumed.
  Pace pace_;           ///< The longest span of those, and the sum of their ticks.
  Origin origin_ = Origin::file;
};

}  // namespace snn
