// From the times that a file stores to one rising timeline: clocks wrap, and are restarted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "snn/event.hpp"

namespace snn {

struct FileInfo;

/// The period of a 32-bit clock of microseconds.
inline constexpr double period_of_32_bits = 0x1p32;
/// A clock may step back by this much where events of several sources are merged.
inline constexpr std::int64_t clock_jitter_us = 100'000;

struct StoredClock {
  double period_us = period_of_32_bits;
  /// A camera writes events as they come. The rows of a table may be in any order.
  bool camera = true;
  std::int64_t offset_us = 0;  ///< Added to every time.
};

class Timeline {
 public:
  /// How many events start() should be given, if the file has that many.
  static constexpr std::size_t opening_events = 16384;

  Timeline(std::string file, const StoredClock& clock);

  /// Takes the first events, and returns them without those left over from an earlier recording.
  /// Throws InputError if they cannot be a recording.
  std::span<Event> start(std::span<Event> opening, FileInfo& info);
  /// Changes the stored times of the events that follow.
  void follow(std::span<Event> events, FileInfo& info);

 private:
  /// The clock as it was before its last jump.
  struct Jump {
    std::int64_t stored_us;
    double shift_us;
    std::int64_t event;
  };

  [[nodiscard]] std::optional<double> wrap_between(std::int64_t from_us, std::int64_t to_us,
                                                   double longest_gap_us) const;
  [[nodiscard]] std::size_t count_stale(std::span<const Event> opening) const;
  void check_addresses(std::span<const Event> opening, const FileInfo& info) const;
  void check_order(std::span<const Event> opening);
  void jump_to(std::int64_t stored_us, std::int64_t event, FileInfo& info);

  std::string file_;
  StoredClock clock_;
  std::int64_t jitter_us_;
  bool ordered_ = true;  ///< If not, times stay as they are stored.
  bool restarted_ = false;
  std::int64_t events_ = 0;
  std::int64_t last_us_ = 0;  ///< As stored.
  double shift_us_ = 0;       ///< A clock of nanoseconds has a period that is not whole.
  double longest_gap_us_ = 0;
  std::optional<Jump> last_jump_;
};

}  // namespace snn
