// Whole milliseconds look like whole microseconds, but give a recording that is 1,000 times too
// fast. docs/formats.md has the rules by which that is noticed.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "snn/dataset.hpp"

namespace snn {

/// How long a recording is whose unit of time was assumed.
struct Pace {
  std::int64_t span_us = 0;  ///< From its first event to its last.
  std::int64_t ticks = 0;    ///< How often its time moves on from one event to the next.

  /// Whether it is too short to be meant for this input.
  [[nodiscard]] bool is_brief(const InputSpec& input) const;
};

/// Where events come from, which decides what the user can do about their unit.
enum class Origin : std::uint8_t { file, memory };

/// Follows the events of one recording whose unit of time was assumed.
class UnitEvidence {
 public:
  UnitEvidence() = default;
  /// Has no events unless Sample::unit_assumed is set.
  UnitEvidence(const Sample& sample, const InputSpec& input);

  void add(std::span<const Event> events);
  /// The recording is to be cut into slices, so the length of a sample says nothing of its own.
  void expect_slices() { sliced_ = true; }

  [[nodiscard]] Pace pace() const { return {last_us_ - first_us_, ticks_}; }
  /// Throws InputError if the whole recording makes more sense in milliseconds.
  void check(const std::string& name, const InputSpec& input, Origin origin) const;
  /// The same for the start of a stream, whose length is not known.
  void check_start(const std::string& name, const InputSpec& input) const;

 private:
  struct Latest {
    std::int64_t t_us = 0;
    std::uint64_t address = ~std::uint64_t{0};
  };

  void add_time(std::int64_t t_us);
  void add_gap(std::int64_t t_us, std::uint64_t address);
  /// Whether over this share of the events follow one of their own address within this time.
  [[nodiscard]] bool is_crowded(double gap_us, double share = 0.5) const;

  bool sliced_ = false;
  std::int64_t events_ = 0;
  std::int64_t ticks_ = 0;
  std::int64_t first_us_ = 0;
  std::int64_t last_us_ = 0;
  std::int64_t previous_us_ = 0;
  std::vector<Latest> latest_;           ///< By a hash of the address. A collision loses one gap.
  std::array<std::int64_t, 65> gaps_{};  ///< By their number of bits.
};

/// `found` completes "In microseconds, ".
[[noreturn]] void refuse_unit(const std::string& name, const std::string& found, Origin origin);
/// "SUBJECT lasts 0.3 ms, and a sample lasts 300 ms".
std::string describe_span(const std::string& subject, std::int64_t span_us, const InputSpec& input);

}  // namespace snn
