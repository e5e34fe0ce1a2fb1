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

/// Counts the events of inputs, or of targets, that are lost on the way to the network.
class Account {
 public:
  void add(const std::string& file, const Cuts& cuts, const InputSpec& input);
  /// A sample that was made from events in memory.
  void add(const Sample& sample, const InputSpec& input);
  Account& operator+=(const Account& other);

  [[nodiscard]] const EventCounts& events() const { return tally_.events; }
  /// Throws InputError if so much is lost that the config must be wrong.
  void report(const Destination& to, const InputSpec& input,
              std::vector<std::string>& warnings) const;

 private:
  Tally tally_;
  SomeFiles cropped_;
  SomeFiles silent_;
  SomeFiles remarks_;  ///< The readers' own warnings.
  TimeRange first_silent_;
  bool has_second_step_ = false;
  bool from_memory_ = false;  ///< Then there are no clips, and no unit to set.
};

}  // namespace snn
